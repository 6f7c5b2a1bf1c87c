import { CodingAgentContainer } from '../../agent/coding-agent.ts';
import { agentRef } from '../../agent/git/private-git.ts';
import { resolveCommit } from '../../git/refs.ts';
import { resetData } from '../../sandbox/reset-data.ts';
import { saveSnapshot } from '../../sandbox/snapshots/index.ts';
import { up } from '../../sandbox/up.ts';
import { keepAwake } from '../../system/awake.ts';
import type { Operation } from '../../system/operation.ts';
import { isDueToPause } from '../decide/schedule.ts';
import { isDone } from '../record/run.ts';
import { type RunSummary, summarize } from '../record/summary.ts';
import { copyFolders } from '../workspace/scratch.ts';
import {
  agentOptions,
  beginStep,
  type Context,
  loggingEvents,
  type RunEvent,
  type Runtime,
  STARTING_AGENT,
} from './context.ts';
import { completedJobs, forksThatFit, recentLogs } from './services.ts';
import { assertHooksCanRun } from './stack.ts';
import { recordError, recordStop } from './stop.ts';
import { runTasks } from './tasks.ts';

export const DOCKER_RUNTIME: Runtime = {
  startAgent: (sandbox, options) => CodingAgentContainer.start(sandbox, options),
  up,
  recentLogs,
  completedJobs,
  forksThatFit,
  saveSnapshot,
  resetData,
  copyFolders,
};

interface DriveRequest extends Pick<Context, 'run' | 'plan' | 'runtime' | 'sandbox'> {
  /** Whether the run has never been driven before. */
  isNew: boolean;
}

/** Takes a run as far as it can go without a person. The caller holds its lock. */
export async function drive(request: DriveRequest, caller: Operation<RunEvent>): Promise<RunSummary> {
  const { run, plan, runtime, sandbox, isNew } = request;
  const operation = loggingEvents(run, caller);
  const allowSleep = keepAwake(`Run ${run.id} is at work`);
  try {
    run.error = undefined;
    const first = run.tasks.find((task) => !isDone(task) && !task.escalation);
    if (first) beginStep({ run, operation }, first, STARTING_AGENT);
    operation.onEvent?.({ type: 'run-started', run: summarize(run, true) });
    if (first) {
      await assertHooksCanRun(sandbox);
      const agent = await runtime.startAgent(
        sandbox,
        agentOptions(run, { ...operation, requireAgent: true }),
      );
      const failed = new AbortController();
      const signal = AbortSignal.any([failed.signal, ...(operation.signal ? [operation.signal] : [])]);
      const context: Context = { run, plan, runtime, operation: { ...operation, signal }, sandbox, agent };
      try {
        // Commits that an earlier agent left waiting are not part of this run.
        if (isNew && (await resolveCommit(sandbox, agentRef(sandbox)))) await agent.git.sync();
        first.step = undefined;
        await runTasks(context, () => failed.abort());
      } finally {
        await context.agent.stop();
      }
    }
    if (run.tasks.every(isDone)) run.outcome = 'completed';
    else if (isDueToPause(run)) run.paused = true;
  } catch (error) {
    throw await recordError(request, error, operation);
  } finally {
    allowSleep();
  }
  return recordStop(run, sandbox, operation);
}
