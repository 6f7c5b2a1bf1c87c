import { explain, type KtrdrError } from '../system/errors.ts';
import type { ProgressEvent } from '../system/operation.ts';
import type { RunEvent } from './loop/context.ts';
import { loadPlan } from './plan/load.ts';
import type { RunOptions } from './runs/run.ts';
import type { RunSummary } from './runs/summary.ts';
import { runLoadedPlan } from './start.ts';

const DEFAULT_JOBS = 3;

export interface RunPlansOptions extends RunOptions {
  cwd?: string;
  /** How many plans run at once. */
  jobs?: number;
  signal?: AbortSignal;
  onEvent?: (event: ProgressEvent | RunEvent, plan: string) => void;
}

export type PlanOutcome = { plan: string; run: RunSummary } | { plan: string; error: KtrdrError };

/**
 * Runs each plan in an `orchestrator-N` sandbox, with the limits applying to each. A plan that can't be read
 * throws before any starts. After that, one run's trouble is its outcome, and never stops another.
 */
export async function runPlans(
  files: string[],
  { jobs = DEFAULT_JOBS, onEvent, ...options }: RunPlansOptions = {},
): Promise<PlanOutcome[]> {
  const work = files.map((file) => {
    const own = { ...options, onEvent: (event: ProgressEvent | RunEvent) => onEvent?.(event, file) };
    return { file, own, plan: loadPlan(file, own) };
  });
  const outcomes: PlanOutcome[] = [];
  const queue = work.entries();
  const worker = async () => {
    for (const [index, { file, own, plan }] of queue) {
      outcomes[index] = await runLoadedPlan(plan, undefined, own).then(
        (run) => ({ plan: file, run }),
        (error: unknown) => ({ plan: file, error: explain(error) }),
      );
    }
  };
  await Promise.all(work.slice(0, Math.max(1, jobs)).map(worker));
  return outcomes;
}
