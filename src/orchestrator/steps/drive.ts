import { setTimeout as sleep } from 'node:timers/promises';
import { CodingAgentContainer } from '../../agent/coding-agent.ts';
import type { Sandbox } from '../../sandbox/record/sandbox.ts';
import { uniqueSuffix } from '../../system/files.ts';
import type { Operation } from '../../system/operation.ts';
import { withoutRepeatedNotices } from '../../system/operation.ts';
import { timerMs } from '../../system/process.ts';
import type { Ask } from '../decide/escalations.ts';
import { nextStep } from '../decide/task.ts';
import type { LoadedPlan } from '../plan/plan.ts';
import { duration } from '../record/format.ts';
import { nameOf, type Run } from '../record/run.ts';
import { type RunSummary, summarize } from '../record/summary.ts';
import { ApprovalNeeded } from './approval.ts';
import { makeAttempt } from './attempt.ts';
import { begin, type Context, type RunEvent } from './context.ts';
import { discardWork } from './discard.ts';
import { openStack } from './stack.ts';
import { settle, settleAfterError } from './stop.ts';
import { verifyAndCommit } from './verify.ts';

export interface Assignment {
  run: Run;
  plan: LoadedPlan;
  sandbox: Sandbox;
  /** Whether the run has never been driven before. */
  isNew: boolean;
}

/** Takes a run as far as it can go without a person. The caller holds its lock. */
export async function drive(assignment: Assignment, given: Operation<RunEvent>): Promise<RunSummary> {
  const operation = withoutRepeatedNotices(given);
  const { run, plan, sandbox, isNew } = assignment;
  let context: Context | undefined;
  try {
    Object.assign(run, { status: 'running', error: undefined, escalation: undefined } satisfies Partial<Run>);
    begin({ run, operation }, "Starting the agent's container");
    operation.onEvent?.({ type: 'run-started', run: summarize(run) });
    try {
      const agent = await CodingAgentContainer.start(sandbox, { ...operation, requireAgent: true });
      context = { run, plan, operation, sandbox, agent };
      // Commits that an earlier agent left waiting are no part of this run.
      if (isNew) await agent.git.sync();
      const ask = await takeSteps(context);
      run.escalation = ask && { id: uniqueSuffix(), ...ask };
      run.status = ask ? 'waiting' : 'completed';
    } finally {
      await context?.agent.stop();
    }
  } catch (error) {
    throw await settleAfterError({ run, sandbox, isNew }, error, operation);
  }
  return settle(run, sandbox, operation);
}

/** Gives what to ask a person, or nothing once the plan is done. */
async function takeSteps(context: Context): Promise<Ask | undefined> {
  const { run, operation } = context;
  try {
    await openStack(context);
    for (;;) {
      operation.signal?.throwIfAborted();
      const step = nextStep(run, Date.now());
      switch (step.do) {
        case 'attempt':
          await makeAttempt(context, step.task, step.role);
          break;
        case 'verify':
          await verifyAndCommit(context, step.task, step.attempt);
          break;
        case 'discard':
          await discardWork(context, step.task);
          break;
        case 'wait':
          begin(context, `${nameOf(step.task)}: the model's API is busy; waiting ${duration(step.ms)}`);
          await sleep(timerMs(step.ms), undefined, { signal: operation.signal });
          break;
        case 'escalate':
          return step.ask;
        case 'finish':
          return undefined;
      }
    }
  } catch (error) {
    if (error instanceof ApprovalNeeded) return error.ask;
    throw error;
  }
}
