import { findSandbox } from '../sandbox/find.ts';
import type { Sandbox } from '../sandbox/record/sandbox.ts';
import { hasCode, KtrdrError, messageOf } from '../system/errors.ts';
import { isInside, realPath } from '../system/files.ts';
import { notice, type Operation } from '../system/operation.ts';
import { withAnswer } from './decide/escalations.ts';
import { nextStep } from './decide/next-step.ts';
import { describeEdits, tasksForPlan, withEarlierIds } from './decide/plan-edits.ts';
import { readAnswer } from './decide/typed-answer.ts';
import { assertFitsPrompt, loadPlan } from './plan/load.ts';
import type { LoadedPlan } from './plan/plan.ts';
import { findRun, type RunSelector, sandboxOf } from './record/find.ts';
import { withOptions } from './record/options.ts';
import { type Answer, escalationOf, isDone, type Run, type RunOptions } from './record/run.ts';
import { lockRun, readRun, readSavedPlan, savePlan, saveRun } from './record/store.ts';
import { type RunSummary, summarize } from './record/summary.ts';
import { closeKilledAttempts } from './steps/attempt.ts';
import type { RunEvent, Runtime } from './steps/context.ts';
import { DOCKER_RUNTIME, drive } from './steps/drive.ts';
import { obeyingHalts } from './steps/halt.ts';
import { postAnswer, withInbox } from './steps/inbox.ts';
import { recordStop } from './steps/stop.ts';
import { undoUncommittedTick } from './steps/tick.ts';
import { requireBranch } from './workspace/branch.ts';

export interface AnswerOptions extends Operation {
  /** The `escalation.id` that the person saw. The answer is refused if the run has since asked something else. */
  escalationId?: string;
}

/** Limits that are given replace the run's own. */
export interface ResumeOptions extends RunSelector, RunOptions, Operation<RunEvent> {
  /** A string is read as `resume --answer` reads it. */
  answer?: Answer | string;
  escalationId?: string;
}

/** Continues a run until it ends or waits. Without an answer, a waiting run returns the same escalation. */
export function resumeRun(options: ResumeOptions = {}): Promise<RunSummary> {
  return resumeOn(DOCKER_RUNTIME, options);
}

export async function resumeOn(runtime: Runtime, options: ResumeOptions): Promise<RunSummary> {
  const operation = { signal: options.signal, onEvent: options.onEvent };
  return withLockedRun(await findRun(options, 'unfinished'), async (saved) => {
    const answered = options.answer === undefined ? saved : await submit(saved, options.answer, options);
    if (answered.outcome) return summarize(answered);

    const sandbox = await usableSandbox(answered, operation);
    const run = { ...answered, options: withOptions(answered.options, options) };
    const plan = reloadPlan(run, options);
    if (!stillWaits(run))
      return obeyingHalts(run, operation, (own) => drive({ run, plan, runtime, sandbox, isNew: false }, own));
    saveRun(run);
    return summarize(run);
  });
}

/** Records an answer and returns at once. The run is then `interrupted` until `resumeRun`, or `failed` if it was given up. */
export async function answerRun(
  id: string,
  answer: Answer | string,
  options: AnswerOptions = {},
): Promise<RunSummary> {
  const found = withInbox(await findRun({ run: id }, 'latest'));
  const submitTo = async (run: Run) => summarize(await submit(run, answer, options));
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
  const run = withAnswer(before, answer);
  const escalation = escalationOf(before);
  if (run.outcome) await recordStop(run, sandboxOf(run), options);
  else if (!escalation || !(await postAnswer(run, escalation, answer))) throw alreadyAnswered(run);
  return run;
}

/** Returns what the answer means, or throws if it comes too late. */
function checkAnswer(run: Run, answer: Answer | string, { escalationId }: AnswerOptions): Answer {
  if (run.outcome) {
    throw new KtrdrError('run-finished', `Run ${run.id} has ${run.outcome}, and takes no answer`, {
      hint: "Start another with 'ktrdr orchestrator run <plan>'.",
    });
  }
  if (escalationId !== undefined && escalationId !== escalationOf(run)?.id) throw alreadyAnswered(run);
  return readAnswer(answer, escalationOf(run));
}

function alreadyAnswered({ id }: Run): KtrdrError {
  return new KtrdrError('answer-stale', 'That question has been answered already', {
    hint: `See where the run stands with 'ktrdr orchestrator status ${id}'.`,
  });
}

/** A larger budget, `trustStackChanges` or an edited plan can resolve an escalation too. */
function stillWaits(run: Run): boolean {
  const task = run.tasks.find((candidate) => !isDone(candidate));
  // A change to the stack may have been undone since, so the stack is compared again.
  if (!task?.escalation || task.escalation.kind === 'stack-change') return false;
  return nextStep(run, task, Date.now()).do === 'escalate';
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
  const begun = run.tasks.find(({ status }) => status === 'running');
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
