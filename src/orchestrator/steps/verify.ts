import { trustedSettingsOf } from '../../sandbox/record/settings.ts';
import { progress, step } from '../../system/operation.ts';
import { firstLine, shortCommit, shorten } from '../record/format.ts';
import { type Attempt, type Failure, nameOf, type Task } from '../record/run.ts';
import { saveRun } from '../record/store.ts';
import { commitWork } from './commit.ts';
import { begin, type Context, timeLimits } from './context.ts';
import { recentLogs } from './services.ts';
import { refreshStack } from './stack.ts';

const OUTPUT_CHARS = 12_000;

/** Tests an agent's claim, and commits the work if it holds. After a crash at any point, it is safe to repeat. */
export async function verifyAndCommit(context: Context, task: Task, attempt: Attempt): Promise<void> {
  const { run, operation } = context;
  const started = Date.now();
  run.checks = (await trustedSettingsOf(context.sandbox)).checks;
  attempt.tree = await context.agent.git.tree();
  const failure =
    emptyClaim(task, attempt) ??
    (await checkStack(context, task, attempt.tree)) ??
    (await runChecks(context, task));
  const commit = failure ? undefined : await commitWork(context, task, attempt);
  attempt.durationMs += Date.now() - started;

  if (failure) {
    Object.assign(attempt, { outcome: 'failed', failure } satisfies Partial<Attempt>);
    saveRun(run);
    return progress(operation, `✗ ${nameOf(task)}: ${failure.headline}`);
  }
  Object.assign(attempt, { outcome: 'passed', commit, failure: undefined } satisfies Partial<Attempt>);
  Object.assign(task, { start: undefined, checkpointed: undefined } satisfies Partial<Task>);
  if (attempt.role !== 'fix') task.status = 'completed';
  saveRun(run);
  const done = { task: task.title, fix: 'fix verified', scenario: 'passed' }[attempt.role];
  step(operation, `✓ ${nameOf(task)}: ${done}${commit ? ` (${shortCommit(commit)})` : ''}`);
}

function emptyClaim(task: Task, { role, tree, accepted, summary }: Attempt): Failure | undefined {
  if (role === 'scenario' || accepted || tree !== task.start?.tree) return undefined;
  return {
    kind: 'no-change',
    headline: 'The agent said that it was done, but changed no file',
    output: summary,
  };
}

async function checkStack(context: Context, task: Task, tree: string): Promise<Failure | undefined> {
  begin(context, `${nameOf(task)}: verifying the stack`);
  const error = await refreshStack(context, tree);
  if (!error) return undefined;
  const headline =
    error.code === 'gate-failed' ? 'The stack did not pass the gate' : 'The stack could not be started';
  return {
    kind: 'stack',
    headline,
    output: shorten(error.output, OUTPUT_CHARS),
    logs: await recentLogs(context),
  };
}

async function runChecks(context: Context, task: Task): Promise<Failure | undefined> {
  const { run, agent, operation } = context;
  for (const check of run.checks) {
    begin(context, `${nameOf(task)}: checking ${firstLine(check)}`);
    const { status, output, timedOut } = await agent.exec(check, {
      signal: operation.signal,
      timeoutMs: timeLimits(run).timeoutMs,
    });
    if (status === 0 && !timedOut) continue;
    const headline = `The check "${firstLine(check)}" ${timedOut ? 'ran out of time' : `exited with status ${status}`}`;
    return {
      kind: 'check',
      headline,
      output: shorten(output, OUTPUT_CHARS),
      logs: await recentLogs(context),
    };
  }
  return undefined;
}
