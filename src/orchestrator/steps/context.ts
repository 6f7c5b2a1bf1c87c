import type { AgentEvent, CodingAgent } from '../../agent/types.ts';
import type { Sandbox } from '../../sandbox/record/sandbox.ts';
import { type Operation, progress } from '../../system/operation.ts';
import { timerMs } from '../../system/process.ts';
import type { LoadedPlan } from '../plan/plan.ts';
import type { Run } from '../record/run.ts';
import { saveRun } from '../record/store.ts';
import type { RunSummary } from '../record/summary.ts';

/** `run-started` comes once the run is on record and has taken any answer, which may be hours before it returns. */
export type RunEvent = AgentEvent | { type: 'run-started'; run: RunSummary };

/** What the steps of a run work with. */
export interface Context {
  readonly run: Run;
  readonly plan: LoadedPlan;
  readonly operation: Operation<RunEvent>;
  sandbox: Sandbox;
  agent: CodingAgent;
  /** The tree of the files that the stack last started with. Undefined while we don't know what it runs. */
  appliedTree?: string;
  /** The tree of the commit just made, which saves the next task from reading the files again. */
  committedTree?: string;
}

const DEFAULT_TASK_SECONDS = 3600;
const DEFAULT_IDLE_SECONDS = 900;

/** Saves the run with what it is about to do, and says so. */
export function begin({ run, operation }: Pick<Context, 'run' | 'operation'>, step: string): void {
  run.step = step;
  saveRun(run);
  progress(operation, step);
}

export function timeLimits({ options }: Run): { timeoutMs: number; idleTimeoutMs: number } {
  return {
    timeoutMs: timerMs((options.taskTimeoutSeconds ?? DEFAULT_TASK_SECONDS) * 1000),
    idleTimeoutMs: timerMs((options.idleTimeoutSeconds ?? DEFAULT_IDLE_SECONDS) * 1000),
  };
}
