import { findSandbox } from '../sandbox/find.ts';
import type { Sandbox } from '../sandbox/record/sandbox.ts';
import { KtrdrError } from '../system/errors.ts';
import type { Operation } from '../system/operation.ts';
import { type DetachOption, resumeInBackground } from './background.ts';
import { withAnswer } from './decide/escalations.ts';
import { agentLimit, isDueToPause, schedule } from './decide/schedule.ts';
import { stillAsks } from './decide/task.ts';
import { readAnswer } from './decide/typed-answer.ts';
import { findRun, findTask, type RunSelector, sandboxOf, taskToPauseAfter } from './record/find.ts';
import { withOptions } from './record/options.ts';
import {
  type Answer,
  clearProgress,
  type Escalation,
  escalationOf,
  escalationsOf,
  type Run,
  type RunOptions,
} from './record/run.ts';
import { lockRun, readRun, runHolder, saveRun } from './record/store.ts';
import { type RunSummary, summarize } from './record/summary.ts';
import { hasNewWork, reloadPlan } from './reload-plan.ts';
import { reopenRun } from './reopen.ts';
import { runStatus } from './status.ts';
import { closeKilledAttempts } from './steps/attempt.ts';
import type { RunEvent, Runtime } from './steps/context.ts';
import { DOCKER_RUNTIME, drive } from './steps/drive.ts';
import { obeyingHalts } from './steps/halt.ts';
import { postAnswer, waitForInbox, withInbox } from './steps/inbox.ts';
import { recordStop } from './steps/stop.ts';
import { undoUncommittedTick } from './steps/tick.ts';
import { requireBranch } from './workspace/branch.ts';
import { forkName } from './workspace/scratch.ts';

export interface AnswerOptions extends Operation {
  /** The `escalation.id` that the person saw. The answer is refused if the run has since asked something else. */
  escalationId?: string;
  /** The id of the task that the answer is for, when several wait. Default: the first. */
  task?: string;
}

/** Limits that are given replace the run's own. */
export interface ContinueOptions extends RunSelector, RunOptions, DetachOption, Operation<RunEvent> {}

export interface ResumeOptions extends ContinueOptions, Omit<AnswerOptions, 'onEvent'> {
  /** A string is read as `resume --answer` reads it. */
  answer?: Answer | string;
}

/**
 * Continues a run until it ends or waits. Without an answer, a waiting run returns the same escalation.
 * A completed run continues if its plan has new tasks. A run that is busy with other tasks takes the answer itself, and is then returned.
 */
export function resumeRun(options: ResumeOptions = {}): Promise<RunSummary> {
  return resumeOn(DOCKER_RUNTIME, options);
}

export async function resumeOn(runtime: Runtime, options: ResumeOptions): Promise<RunSummary> {
  const operation = { signal: options.signal, onEvent: options.onEvent };
  const found = await findRun(options, 'unfinished');
  const isOnlyAnswer = Object.values(withOptions({}, options)).every((value) => value === undefined);
  if (
    options.answer !== undefined &&
    isOnlyAnswer &&
    escalationOf(found) &&
    runHolder(found.id) !== undefined
  ) {
    await answerRun(found.id, options.answer, options);
    await waitForInbox(found.id, operation);
    if (runHolder(found.id) !== undefined) return runStatus({ run: found.id });
    return resumeOn(runtime, { ...options, run: found.id, answer: undefined });
  }
  await waitForInbox(found.id, operation);
  const summary = await withLockedRun(found, async (saved) => {
    const answered = options.answer === undefined ? saved : await submit(saved, options.answer, options);
    const run = { ...answered, options: withOptions(answered.options, options) };
    if (run.outcome === 'failed' || (run.outcome && !hasNewWork(run))) return summarize(answered);

    const sandbox = await (run.outcome ? reopenRun : usableSandbox)(run, operation);
    const plan = reloadPlan(run, options);
    if (options.pauseAfter !== undefined)
      run.options.pauseAfter = taskToPauseAfter(run.tasks, options.pauseAfter);
    if (isDueToPause(run)) run.options.pauseAfter = undefined;
    for (const task of run.tasks) if (!stillAsks(run, task)) clearProgress(task);
    if (stillWaits(run) || options.detach) {
      saveRun(run);
      return stillWaits(run) ? summarize(run) : undefined;
    }
    const request = { run, plan, runtime, sandbox, isNew: run.handedOver === true };
    run.handedOver = undefined;
    return obeyingHalts(run, operation, (own) => drive(request, own));
  });
  return summary ?? resumeInBackground(found.id, operation);
}

/** Records an answer and returns at once. Unless the run was given up, or is busy with other tasks, it then needs `resumeRun`. */
export async function answerRun(
  id: string,
  answer: Answer | string,
  options: AnswerOptions = {},
): Promise<RunSummary> {
  const found = withInbox(await findRun({ run: id }, 'latest'));
  const submitTo = async (run: Run) =>
    summarize(await submit(run, answer, options), runHolder(run.id) !== undefined);
  // Ending a run writes its record, so only that answer needs the lock.
  return 'giveUp' in checkAnswer(found, answer, options) ? withLockedRun(found, submitTo) : submitTo(found);
}

export async function withLockedRun<T>(found: Run, work: (run: Run) => Promise<T>): Promise<T> {
  const release = lockRun(found.id);
  try {
    const run = withInbox(readRun(found.id) ?? found);
    closeKilledAttempts(run);
    for (const task of run.tasks) undoUncommittedTick(run, task);
    return await work(run);
  } finally {
    release();
  }
}

async function submit(before: Run, given: Answer | string, options: AnswerOptions): Promise<Run> {
  const answer = checkAnswer(before, given, options);
  const escalation = chosenEscalation(before, options);
  const run = withAnswer(before, answer, escalation);
  if (run.outcome) await recordStop(run, sandboxOf(run), options);
  else if (!escalation || !(await postAnswer(run, escalation, answer))) throw alreadyAnswered(run);
  return run;
}

/** Returns what the answer means, or throws if it comes too late. */
function checkAnswer(run: Run, answer: Answer | string, options: AnswerOptions): Answer {
  if (run.outcome) {
    throw new KtrdrError('run-finished', `Run ${run.id} has ${run.outcome}, and takes no answer`, {
      hint: "Start another with 'ktrdr orchestrator run <plan>'.",
    });
  }
  return readAnswer(answer, chosenEscalation(run, options));
}

function chosenEscalation(run: Run, { escalationId, task }: AnswerOptions): Escalation | undefined {
  const asked = task === undefined ? escalationsOf(run) : [findTask(run, task).escalation];
  const chosen = asked.find((escalation) => escalationId === undefined || escalation?.id === escalationId);
  if (!chosen && escalationId !== undefined) throw alreadyAnswered(run);
  if (chosen || task === undefined) return chosen;
  throw new KtrdrError('run-not-waiting', `Task ${task} has asked no question`, {
    hint: `See what waits with 'ktrdr orchestrator status ${run.id}'.`,
  });
}

function alreadyAnswered({ id }: Run): KtrdrError {
  return new KtrdrError('answer-stale', 'That question has been answered already', {
    hint: `See where the run stands with 'ktrdr orchestrator status ${id}'.`,
  });
}

/** Whether every task that is left waits for a person, or for a task that does. */
function stillWaits(run: Run): boolean {
  const forks = agentLimit(run) > 1 ? [forkName(run, 1)] : [];
  return escalationOf(run) !== undefined && schedule(run, forks, []).length === 0;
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
