import type { RunOptions } from '../../orchestrator/record/run.ts';

/** The flags that `run` and `resume` share. */
export interface RunFlags extends RunOptions {
  budget?: number;
  taskTimeout?: number;
  idleTimeout?: number;
}

/** Three flags differ from their options, whose names have a unit. */
export function runOptions({ budget, taskTimeout, idleTimeout, ...flags }: RunFlags): RunOptions {
  const { model, maxTurns, trustStackChanges, checkpointData } = flags;
  const limits = { budgetUsd: budget, taskTimeoutSeconds: taskTimeout, idleTimeoutSeconds: idleTimeout };
  return { ...limits, model, maxTurns, trustStackChanges, checkpointData };
}
