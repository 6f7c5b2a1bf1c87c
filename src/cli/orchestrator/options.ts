import type { RunOptions } from '../../orchestrator/record/run.ts';

/** The flags that `run` and `resume` share. */
export interface RunFlags {
  budget?: number;
  model?: string;
  maxTurns?: number;
  taskTimeout?: number;
  idleTimeout?: number;
  trustStackChanges?: boolean;
  checkpointData?: boolean;
}

export function runOptions(flags: RunFlags): RunOptions {
  return {
    budgetUsd: flags.budget,
    model: flags.model,
    maxTurns: flags.maxTurns,
    taskTimeoutSeconds: flags.taskTimeout,
    idleTimeoutSeconds: flags.idleTimeout,
    trustStackChanges: flags.trustStackChanges,
    checkpointData: flags.checkpointData,
  };
}
