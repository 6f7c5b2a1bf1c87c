import { findSandbox } from '../sandbox/find.ts';
import type { Sandbox } from '../sandbox/record/sandbox.ts';
import { KtrdrError } from '../system/errors.ts';
import type { Operation } from '../system/operation.ts';
import { withAnswer } from './decide/answer.ts';
import { nextStep } from './decide/task.ts';
import { chooseRun, type RunChoice, sandboxOf } from './record/find.ts';
import { withOptions } from './record/options.ts';
import { currentTask, isFinished, type Run, type RunOptions } from './record/run.ts';
import { lockRun, readSavedRun, saveRun } from './record/store.ts';
import { type RunSummary, summarize } from './record/summary.ts';
import { closeCutShort } from './steps/attempt.ts';
import type { RunEvent } from './steps/context.ts';
import { drive } from './steps/drive.ts';
import { reloadPlan } from './steps/reload-plan.ts';
import { settle } from './steps/stop.ts';
import { requireBranch } from './workspace/branch.ts';

export interface AnswerOptions extends Operation {
  /** The `escalation.id` that the person saw. The answer is refused if the run has since asked something else. */
  escalationId?: string;
}

/** Limits that are given replace the run's own. */
export interface ResumeOptions extends RunChoice, RunOptions, Operation<RunEvent> {
  answer?: string;
  escalationId?: string;
}

/** Continues a run until it ends or waits. One that waits, and gets no answer, asks the same again. */
export async function resumeRun(options: ResumeOptions = {}): Promise<RunSummary> {
  const operation = { signal: options.signal, onEvent: options.onEvent };
  return withRun(await chooseRun(options, 'unfinished'), async (saved) => {
    const answered = options.answer === undefined ? saved : await record(saved, options.answer, options);
    if (isFinished(answered)) return summarize(answered);

    const sandbox = await usableSandbox(answered, operation);
    const run = { ...answered, options: withOptions(answered.options, options) };
    const plan = reloadPlan(run, options);
    if (stillWaits(run)) {
      saveRun(run);
      return summarize(run);
    }
    return drive({ run, plan, sandbox, isNew: false }, operation);
  });
}

/** Records an answer and returns at once. The run is then `interrupted` until `resumeRun`, or after `stop`, `failed`. */
export async function answerRun(
  id: string,
  answer: string,
  options: AnswerOptions = {},
): Promise<RunSummary> {
  return withRun(await chooseRun({ run: id }, 'latest'), async (run) =>
    summarize(await record(run, answer, options)),
  );
}

async function withRun<T>(found: Run, work: (run: Run) => Promise<T>): Promise<T> {
  const release = lockRun(found.id);
  try {
    const run = readSavedRun(found.id) ?? found;
    await closeCutShort(run);
    return await work(run);
  } finally {
    release();
  }
}

async function record(before: Run, answer: string, options: AnswerOptions): Promise<Run> {
  if (isFinished(before)) {
    throw new KtrdrError('run-finished', `Run ${before.id} has ${before.status}, and takes no answer`, {
      hint: "Start another with 'ktrdr orchestrator run <plan>'.",
    });
  }
  if (options.escalationId !== undefined && options.escalationId !== before.escalation?.id) {
    throw new KtrdrError('answer-stale', 'That question has been answered already', {
      hint: `See where the run stands with 'ktrdr orchestrator status ${before.id}'.`,
    });
  }
  const run = withAnswer(before, answer);
  if (isFinished(run)) await settle(run, sandboxOf(run), options);
  else saveRun(run);
  return run;
}

/** A larger budget, `trustStackChanges` or an edited plan can settle a question too. */
function stillWaits(run: Run): boolean {
  const { escalation } = run;
  if (!escalation || escalation.taskId !== currentTask(run)?.id) return false;
  // The files may have been put back since, so the stack is compared again.
  return escalation.kind !== 'stack-change' && nextStep(run, Date.now()).do === 'escalate';
}

async function usableSandbox(run: Run, operation: Operation): Promise<Sandbox> {
  if (!sandboxOf(run)) {
    throw new KtrdrError('sandbox-not-found', `The sandbox of run ${run.id} has been destroyed`, {
      hint: `Its commits are on ${run.branch}. Check that out, tick the finished tasks in the plan, and start a new run.`,
    });
  }
  const sandbox = await findSandbox({ name: run.sandbox.id, ...operation });
  await requireBranch(run, sandbox);
  return sandbox;
}
