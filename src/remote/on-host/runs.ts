// The orchestrator's functions, as a worker offers them. A run is driven in the session's own process, which stays
// when the connection goes.
import { runDiff, runPatch } from '../../orchestrator/diff.ts';
import { finishRun } from '../../orchestrator/finish.ts';
import { readRunEvents } from '../../orchestrator/logs.ts';
import type { Answer } from '../../orchestrator/record/run.ts';
import type { RunSummary } from '../../orchestrator/record/summary.ts';
import { redoTask } from '../../orchestrator/redo.ts';
import { type AnswerOptions, answerRun, resumeRun } from '../../orchestrator/resume.ts';
import { type RunPlanOptions, runPlan } from '../../orchestrator/run.ts';
import { runDetails } from '../../orchestrator/status.ts';
import { pauseRun, stopRun, tellRun } from '../../orchestrator/steer.ts';
import { checkoutOf, type MirrorName } from './location.ts';
import type { Peer } from './serve.ts';

/** Each takes one object of options, and returns plain data. */
export const RUN_FUNCTIONS = {
  runPlan: ({ file, ...options }: RunPlanOptions & { file: string }): Promise<RunSummary> =>
    runPlan(file, options),
  answerRun: ({
    run,
    answer,
    ...options
  }: AnswerOptions & { run: string; answer: Answer | string }): Promise<RunSummary> =>
    answerRun(run, answer, options),
  resumeRun,
  redoTask,
  finishRun,
  tellRun,
  pauseRun,
  stopRun,
  runDetails,
  readRunEvents: async ({
    run,
    from,
  }: {
    run: string;
    from: number;
  }): Promise<ReturnType<typeof readRunEvents>> => readRunEvents(run, { from }),
  runDiff,
  runPatch,
};

export type RunFunctions = typeof RUN_FUNCTIONS;

export async function orchestrate(
  { mirror, name, options }: { mirror: MirrorName; name: keyof RunFunctions; options: object },
  { signal, onEvent }: Peer,
): Promise<unknown> {
  return RUN_FUNCTIONS[name]({ ...options, cwd: checkoutOf(mirror).path, signal, onEvent } as never);
}
