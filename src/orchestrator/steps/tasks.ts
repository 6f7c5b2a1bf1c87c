// The loop of a run: it starts the tasks that the schedule names, and takes each through its steps.
import { setTimeout as sleep } from 'node:timers/promises';
import { uniqueSuffix } from '../../system/files.ts';
import { progress, step } from '../../system/operation.ts';
import type { Ask } from '../decide/escalations.ts';
import { agentLimit, isUnplaced, schedule } from '../decide/schedule.ts';
import { nextStep, type Step, shouldPark } from '../decide/task.ts';
import { firstLine } from '../record/format.ts';
import { type Attempt, allAttempts, escalationOf, nameOf, type Task } from '../record/run.ts';
import { saveRun } from '../record/store.ts';
import { makeAttempt } from './attempt.ts';
import { recordBaseline } from './baseline.ts';
import { type Context, followBranch, holderOf } from './context.ts';
import { keepStartingData } from './data.ts';
import { Forks, startFromBranch } from './forks.ts';
import { takeAnswers } from './inbox.ts';
import { dropPreparedProof, findLostCommits, prepareProof, proveBranch } from './proof.ts';
import { concludeReview } from './review.ts';
import { discardWork, undoTestersEdits } from './rollback.ts';
import { shelve, unshelve } from './shelf.ts';
import { ApprovalNeeded, noteJobs, startStack } from './stack.ts';
import { verifyAndCommit, verifyInFork } from './verify.ts';
import { waitForApi } from './wait.ts';

const POLL_MS = 200;

/**
 * Runs tasks until each is done, waits for a person or depends on one that does. `main` is the run's own sandbox.
 * After an error in one task, `abort` must stop the others.
 */
export async function runTasks(main: Context, abort: () => void): Promise<void> {
  const { run } = main;
  const forks = await Forks.reopen(main);
  const active = new Map<Task, Promise<Task>>();
  try {
    if (agentLimit(run) > 1) await prepareToFork(main, forks);
    for (;;) {
      if (takeAnswers(run)) saveRun(run);
      const starts = schedule(run, forks.names, [...active.keys()]);
      for (const { task, sandbox } of starts) {
        if (forks.isBusyStarting && isUnplaced(task)) continue;
        task.sandbox = sandbox;
        active.set(task, runTask(forks, task));
      }
      forks.removeUnneeded();
      if (forks.isOnLastTasks) prepareProof(main);
      if (active.size === 0) return;
      const mayChange = escalationOf(run) || starts.some(({ task }) => !active.has(task));
      const nextLook = mayChange ? [sleep(POLL_MS, undefined, { ref: false })] : [];
      const ended = await Promise.race([...active.values(), ...nextLook]);
      if (ended) active.delete(ended);
    }
  } catch (error) {
    abort();
    await Promise.allSettled(active.values());
    throw error;
  } finally {
    // The end of the run tries the proof's sandbox again, and reports a failure.
    await Promise.all([forks.close(), dropPreparedProof(main).catch(() => {})]);
  }
}

/** Forks start from the data and the baseline of the run's own stack, whose memory also tells how many fit. */
async function prepareToFork(main: Context, forks: Forks): Promise<void> {
  const task = holderOf(main.run) ?? schedule(main.run, [], [])[0]?.task;
  if (task?.kind !== 'task') return;
  const ask = await prepare(main, task).catch(asQuestion);
  if (ask) escalate(main, task, ask);
  task.step = undefined;
  await forks.count();
}

/** Returns once the task is done, waits for a person, or has left its sandbox. */
async function runTask(forks: Forks, task: Task): Promise<Task> {
  const context = await forks.contextFor(task);
  while (context && task.sandbox) {
    context.operation.signal?.throwIfAborted();
    const next = nextStep(context.run, task, Date.now());
    if (next.do === 'finish') break;
    const ask = await takeStep(context, task, next).catch(asQuestion);
    if (!ask) continue;
    if (ask.kind === 'stack-change' && (await forks.replaceIfUsed(task))) break;
    if (shouldPark(context.run, task, ask)) await shelve(context, task);
    escalate(context, task, ask);
    break;
  }
  return Object.assign(task, { step: undefined });
}

function asQuestion(error: unknown): Ask {
  if (error instanceof ApprovalNeeded) return error.ask;
  throw error;
}

function escalate({ run, operation }: Context, task: Task, ask: Ask): void {
  task.escalation = { id: uniqueSuffix(), ...ask };
  saveRun(run);
  // Otherwise the run stops here, and shows the whole question.
  if (!task.shelf && agentLimit(run) === 1) return;
  step(
    operation,
    `${nameOf(task)} ${task.shelf ? 'is parked' : 'waits for you'}: ${firstLine(ask.question)}`,
  );
}

/** Returns what to ask a person, if the task can't continue without one. */
async function takeStep(context: Context, task: Task, step: Step): Promise<Ask | void> {
  // Neither the proof nor skipping it may end a run that has lost a commit.
  const mayEndRun = task.kind === 'proof' && (step.do === 'prove' || step.do === 'discard');
  const lost = mayEndRun ? await findLostCommits(context, task) : undefined;
  if (lost) return lost;
  switch (step.do) {
    case 'attempt':
      await prepare(context, task);
      return makeAttempt(context, task, step.role);
    case 'prove':
      await followBranch(context);
      return proveBranch(context, task);
    case 'conclude-review':
      return concludeReview(context, task);
    case 'undo-edits':
      return undoTestersEdits(context, task, step.tested);
    case 'verify':
      return (context.main ? verifyInFork : verifyAndCommit)(context, task, step.attempt);
    case 'shelve':
      return shelve(context, task);
    case 'unshelve':
      return unshelve(context, task, step.shelf);
    case 'assume':
      return assume(context, task, step.attempt, step.answer);
    case 'discard':
      return discardWork(context, task);
    case 'wait':
      return waitForApi(context, task, step.ms);
    case 'escalate':
      return step.ask;
  }
}

/** Starts the stack for an agent. Before the first, it also records the data, the checks and the jobs as they were. */
async function prepare(context: Context, task: Task): Promise<void> {
  const { run, main } = context;
  if (main && !task.start) return startFromBranch(context, main, task);
  await keepStartingData(context, task);
  if (!context.applied) await startStack(context, task);
  if (allAttempts(run).length > 0) return;
  if (!run.baseline) await recordBaseline(context, task);
  await noteJobs(context);
}

function assume({ run, operation }: Context, task: Task, attempt: Attempt, answer: string): void {
  Object.assign(attempt, { answer, assumed: true } satisfies Partial<Attempt>);
  saveRun(run);
  progress(operation, `${nameOf(task)}: assuming its own recommendation: ${firstLine(answer)}`);
}
