import { CodingAgentContainer } from '../../agent/coding-agent.ts';
import { resetData } from '../../sandbox/reset-data.ts';
import { saveSnapshot } from '../../sandbox/snapshots/index.ts';
import { up } from '../../sandbox/up.ts';
import { uniqueSuffix } from '../../system/files.ts';
import { type Operation, withoutRepeatedNotices } from '../../system/operation.ts';
import type { Ask } from '../decide/escalations.ts';
import { nextStep, type Step, schedule } from '../decide/next-step.ts';
import { allAttempts, clearProgress, isDone, type Run, type Task } from '../record/run.ts';
import { appendEvent } from '../record/store.ts';
import { type RunSummary, summarize } from '../record/summary.ts';
import { makeAttempt } from './attempt.ts';
import { recordBaseline } from './baseline.ts';
import { agentOptions, beginStep, type Context, type RunEvent, type Runtime } from './context.ts';
import { keepStartingData } from './data.ts';
import { findLostCommits, proveBranch } from './proof.ts';
import { discardWork, undoTestersEdits } from './rollback.ts';
import { completedJobs, recentLogs } from './services.ts';
import { ApprovalNeeded, assertHooksCanRun, noteJobs, startStack } from './stack.ts';
import { recordError, recordStop } from './stop.ts';
import { verifyAndCommit } from './verify.ts';
import { waitForApi } from './wait.ts';

export const DOCKER_RUNTIME: Runtime = {
  startAgent: (sandbox, options) => CodingAgentContainer.start(sandbox, options),
  up,
  recentLogs,
  completedJobs,
  saveSnapshot,
  resetData,
};

interface DriveRequest extends Pick<Context, 'run' | 'plan' | 'runtime' | 'sandbox'> {
  /** Whether the run has never been driven before. */
  isNew: boolean;
}

/** Takes a run as far as it can go without a person. The caller holds its lock. */
export async function drive(request: DriveRequest, caller: Operation<RunEvent>): Promise<RunSummary> {
  const { run, plan, runtime, sandbox, isNew } = request;
  const operation = withoutRepeatedNotices<RunEvent>({
    signal: caller.signal,
    onEvent(event) {
      appendEvent(run.id, event);
      caller.onEvent?.(event);
    },
  });
  try {
    // An escalation that still applies is raised again.
    run.tasks.forEach(clearProgress);
    run.error = undefined;
    const first = run.tasks.find((task) => !isDone(task));
    if (first) beginStep({ run, operation }, first, "Starting the agent's container");
    operation.onEvent?.({ type: 'run-started', run: summarize(run, true) });
    if (first) {
      await assertHooksCanRun(sandbox);
      const agent = await runtime.startAgent(sandbox, {
        ...operation,
        ...agentOptions(run),
        requireAgent: true,
      });
      const context: Context = { run, plan, runtime, operation, sandbox, agent };
      try {
        // Commits that an earlier agent left waiting are not part of this run.
        if (isNew) await agent.git.sync();
        await runTasks(run, [context]);
      } finally {
        await context.agent.stop();
      }
    }
    if (run.tasks.every(isDone)) run.outcome = 'completed';
  } catch (error) {
    throw await recordError(request, error, operation);
  }
  return recordStop(run, sandbox, operation);
}

/** Starts tasks as the schedule allows, until each is done, waits for a person or depends on one that does. */
async function runTasks(run: Run, contexts: Context[]): Promise<void> {
  const sandboxes = new Map(contexts.map((context) => [context.sandbox.id, context]));
  const active = new Map<Task, Promise<Task>>();
  for (;;) {
    for (const { task, sandbox } of schedule(run.tasks, [...sandboxes.keys()], [...active.keys()])) {
      task.sandbox = sandbox;
      active.set(task, runTask(sandboxes.get(sandbox) as Context, task));
    }
    if (active.size === 0) return;
    active.delete(await Promise.race(active.values()));
  }
}

async function runTask(context: Context, task: Task): Promise<Task> {
  for (;;) {
    context.operation.signal?.throwIfAborted();
    const step = nextStep(context.run, task, Date.now());
    const ask = await takeStep(context, task, step).catch((error: unknown) => {
      if (error instanceof ApprovalNeeded) return error.ask;
      throw error;
    });
    if (ask) task.escalation = { id: uniqueSuffix(), ...ask };
    if (ask || step.do === 'finish') return Object.assign(task, { step: undefined });
  }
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
      return proveBranch(context, task);
    case 'undo-edits':
      return undoTestersEdits(context, task, step.tested);
    case 'verify':
      return verifyAndCommit(context, task, step.attempt);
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
  const { run } = context;
  await keepStartingData(context, task);
  if (!context.applied) await startStack(context, task);
  if (allAttempts(run).length > 0) return;
  if (!run.baseline) await recordBaseline(context, task);
  await noteJobs(context);
}
