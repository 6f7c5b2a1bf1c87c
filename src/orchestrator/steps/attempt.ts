import { statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { lastingError } from '../../agent/outcome.ts';
import type { AgentEvent, AgentSpending } from '../../agent/types.ts';
import { unlessMissing, writeAtomic } from '../../system/files.ts';
import { progress } from '../../system/operation.ts';
import { shareOfBudget } from '../decide/schedule.ts';
import { judge, throttleDelayMs } from '../decide/verdict.ts';
import { takeAdvice } from '../record/advice.ts';
import { spentLimit } from '../record/cost.ts';
import { type Attempt, countsAsAttempt, nameOf, type Run, type Task } from '../record/run.ts';
import { attemptPath, saveRun } from '../record/store.ts';
import { beginStep, type Context, readChecks, reportFailure, timeLimits } from './context.ts';
import { noteStart } from './data.ts';
import { guardingEnvFiles, guardingPlan, undoPlanEdits } from './plan-guard.ts';
import { promptFor } from './prompts.ts';
import { diffForReview } from './review.ts';
import { noteJobs } from './stack.ts';

const SHARE_POLL_MS = 200;
const ATTEMPT_NOUNS = { fix: 'fix', review: 'round', scenario: 'test', proof: 'test' };

/** Runs a fresh agent on a task, and records its verdict and its cost. */
export async function makeAttempt(context: Context, task: Task, role: Attempt['role']): Promise<void> {
  const { run, plan, agent, operation } = context;
  const isContinued = task.start !== undefined;
  if (!isContinued) await noteStart(context, task);
  await readChecks(context);
  const isTester = role === 'scenario' || role === 'review';
  const tested = isTester ? await agent.git.tree() : undefined;
  const diff = role === 'review' ? await diffForReview(context) : undefined;
  // Nothing may be awaited from here until the attempt is added, or two tasks could reserve the same share.
  const reserved = shareOfBudget(run, task);
  if (!reserved) return waitForShare(context, task);
  for (const { text } of takeAdvice(run, task))
    progress(operation, `${nameOf(task)} gets the advice: ${text}`);
  const prompt = promptFor({ plan, run, task, role, agent, isContinued, diff });

  const startedAt = new Date().toISOString();
  const attempt: Attempt = { role, outcome: 'running', startedAt, durationMs: 0, costUsd: 0, reserved };
  task.status = 'running';
  task.tested = tested;
  task.attempts.push(attempt);
  beginStep(context, task, describe(run, task, role));

  writeAtomic(attemptPath(run, task, 'prompt.md'), prompt);
  const result = await (isTester ? guardingEnvFiles : guardingPlan)(context, task, () =>
    agent.run(prompt, {
      ...operation,
      ...timeLimits(run),
      model: run.options.model,
      maxTurns: run.options.maxTurns,
      ...reserved,
      onEvent: (event) => operation.onEvent?.(isAgentEvent(event) ? { ...event, task: task.id } : event),
      onSpending(spent) {
        recordSpending(attempt, spent);
        saveRun(run);
      },
      transcriptPath: attemptPath(run, task, 'log'),
    }),
  );
  Object.assign(attempt, judge(result, agent.adapter));
  if (role === 'review' && attempt.failure?.kind === 'reported')
    attempt.failure.headline = 'The reviewer has findings';
  recordSpending(attempt, result);
  attempt.durationMs = result.durationMs;
  if (attempt.outcome === 'throttled') {
    const delayMs = throttleDelayMs(task.attempts, result.retryAfterMs);
    attempt.retryAt = new Date(Date.now() + delayMs).toISOString();
  }
  saveRun(run);

  const error = lastingError(result);
  if (error) throw error;
  await noteJobs(context);
  if (attempt.failure) {
    // Without a verdict, the output is what the agent has just printed.
    reportFailure(
      operation,
      task,
      result.verdict ? attempt.failure : { ...attempt.failure, output: undefined },
    );
    attempt.tree = await agent.git.tree();
  }
}

async function waitForShare(context: Context, task: Task): Promise<void> {
  const { run, operation } = context;
  beginStep(context, task, `${nameOf(task)}: waiting for another agent to end`);
  while (!shareOfBudget(run, task) && !spentLimit(run))
    await sleep(SHARE_POLL_MS, undefined, { signal: operation.signal });
}

function isAgentEvent(event: { type: string }): event is AgentEvent {
  return event.type === 'agent-text' || event.type === 'agent-tool';
}

function recordSpending(attempt: Attempt, { costUsd = 0, tokens, estimated }: AgentSpending): void {
  Object.assign(attempt, { costUsd, tokens, estimated });
}

function describe(run: Run, task: Task, role: Attempt['role']): string {
  const count = task.attempts.filter((attempt) => attempt.role === role && countsAsAttempt(attempt)).length;
  if (role !== 'task') return `${nameOf(task)}: ${ATTEMPT_NOUNS[role]} ${count}`;
  const position = `${run.tasks.indexOf(task) + 1} of ${run.tasks.filter(({ kind }) => kind === 'task').length}`;
  return `${nameOf(task)} (${position}): ${task.title}${count > 1 ? `, attempt ${count}` : ''}`;
}

/** Closes an attempt that a crash left running. Its cost was saved after each call. Needs the run's lock. */
export function closeKilledAttempts(run: Run): void {
  for (const task of run.tasks) {
    const attempt = task.attempts.at(-1);
    undoPlanEdits(run, task);
    if (attempt?.outcome !== 'running') continue;
    const transcript = attemptPath(run, task, 'log');
    const lastOutputMs = unlessMissing(() => statSync(transcript).mtimeMs) ?? 0;
    Object.assign(attempt, {
      outcome: 'cut-short',
      durationMs: Math.max(0, Math.round(lastOutputMs - Date.parse(attempt.startedAt))),
    } satisfies Partial<Attempt>);
  }
}
