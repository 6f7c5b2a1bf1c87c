import { findSandbox } from '../sandbox/find.ts';
import type { Sandbox } from '../sandbox/record/sandbox.ts';
import { hasCode, KtrdrError, messageOf } from '../system/errors.ts';
import { isInside, realPath } from '../system/files.ts';
import { notice, type Operation } from '../system/operation.ts';
import { withAnswer } from './decide/escalations.ts';
import { describeEdits, tasksForPlan, withEarlierIds } from './decide/plan-edits.ts';
import { agentLimit, schedule } from './decide/schedule.ts';
import { stillAsks } from './decide/task.ts';
import { readAnswer } from './decide/typed-answer.ts';
import { assertFitsPrompt, loadPlan } from './plan/load.ts';
import type { LoadedPlan } from './plan/plan.ts';
import { findRun, findTask, type RunSelector, sandboxOf } from './record/find.ts';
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
import { lockRun, readRun, readSavedPlan, runHolder, savePlan, saveRun } from './record/store.ts';
import { type RunSummary, summarize } from './record/summary.ts';
import { closeKilledAttempts } from './steps/attempt.ts';
import type { RunEvent, Runtime } from './steps/context.ts';
import { DOCKER_RUNTIME, drive } from './steps/drive.ts';
import { obeyingHalts } from './steps/halt.ts';
import { postAnswer, withInbox } from './steps/inbox.ts';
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
export interface ResumeOptions
  extends RunSelector,
    RunOptions,
    Operation<RunEvent>,
    Omit<AnswerOptions, 'onEvent'> {
  /** A string is read as `resume --answer` reads it. */
  answer?: Answer | string;
}

/**
 * Continues a run until it ends or waits. Without an answer, a waiting run returns the same escalation.
 * A run that is busy with other tasks takes the answer itself, and is returned at once.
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
  )
    return answerRun(found.id, options.answer, options);
  return withLockedRun(found, async (saved) => {
    const answered = options.answer === undefined ? saved : await submit(saved, options.answer, options);
    if (answered.outcome) return summarize(answered);

    const sandbox = await usableSandbox(answered, operation);
    const run = { ...answered, options: withOptions(answered.options, options) };
    const plan = reloadPlan(run, options);
    for (const task of run.tasks) if (!stillAsks(run, task)) clearProgress(task);
    if (!stillWaits(run))
      return obeyingHalts(run, operation, (own) => drive({ run, plan, runtime, sandbox, isNew: false }, own));
    saveRun(run);
    return summarize(run);
  });
}

/** Records an answer and returns at once. Unless the run is `running`, or was given up, it then needs `resumeRun`. */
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

async function withLockedRun<T>(found: Run, work: (run: Run) => Promise<T>): Promise<T> {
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

/** Reads the plan again, and fits the run's tasks to it. */
function reloadPlan(run: Run, options: Operation & { cwd?: string }): LoadedPlan {
  const saved = readSavedPlan(run.id);
  const plan = withoutAgentsTick(withEarlierIds(planOnDisk(saved, options) ?? saved, saved), run);
  assertFitsPrompt(plan, saved);
  const edits = describeEdits(saved, plan, run.tasks);
  if (edits.length > 0) {
    const message = `The plan was edited: ${edits.join('; ')}`;
    notice(options, { code: 'plan-edited', subject: run.id, message });
  }
  run.tasks = tasksForPlan(plan, run.tasks);
  savePlan(run.id, plan);
  return plan;
}

/** A tick on the task in progress may be an agent's that was made as we were killed, and so was never undone. */
function withoutAgentsTick(plan: LoadedPlan, run: Run): LoadedPlan {
  const begun = run.tasks.find(({ status, sandbox }) => status === 'running' && sandbox === run.sandbox.id);
  if (!isInside(run.sandbox.path, plan.path)) return plan;
  const tasks = plan.tasks.map((task) => (task.id === begun?.id ? { ...task, done: false } : task));
  return { ...plan, tasks };
}

function planOnDisk(
  { path, format }: LoadedPlan,
  options: Operation & { cwd?: string },
): LoadedPlan | undefined {
  try {
    // An agent may have replaced the plan with a symlink to another file.
    if (realPath(path) === path) return loadPlan(path, options);
  } catch (error) {
    // The release that began this run accepted plans that are refused today.
    if (!format && hasCode(error, 'plan-unclear-task', 'plan-dependency')) {
      const message = `The run continues with its own copy of the plan, because of ${messageOf(error)}`;
      notice(options, { code: 'plan-warning', subject: path, message });
      return undefined;
    }
    if (!hasCode(error, 'plan-missing')) throw error;
  }
  const message = `The plan is no longer at ${path}, so the run continues with its own copy`;
  notice(options, { code: 'plan-missing', subject: path, message });
  return undefined;
}
