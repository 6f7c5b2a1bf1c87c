import { trustedSettingsOf } from '../../sandbox/record/settings.ts';
import { hasCode } from '../../system/errors.ts';
import { progress, step } from '../../system/operation.ts';
import { firstLine, shortCommit, truncate } from '../record/format.ts';
import { type Attempt, type Failure, nameOf, type Run, type Task } from '../record/run.ts';
import { saveRun } from '../record/store.ts';
import { requireBranch } from '../workspace/branch.ts';
import { beginStep, type Context, timeLimits } from './context.ts';
import { refreshStack } from './stack.ts';

const OUTPUT_CHARS = 12_000;

/** Verifies an agent's claim, and commits the tree that passed. Safe to repeat after a crash at any point. */
export async function verifyAndCommit(context: Context, task: Task, attempt: Attempt): Promise<void> {
  const { run, operation } = context;
  const started = Date.now();
  run.checks = (await trustedSettingsOf(context.sandbox)).checks;
  const tree = await context.agent.git.tree();
  attempt.tree = tree;
  const failure = emptyClaim(task, attempt) ?? (await findFailure(context, task, tree));
  attempt.durationMs += Date.now() - started;
  if (failure) {
    Object.assign(attempt, { outcome: 'failed', failure } satisfies Partial<Attempt>);
    saveRun(run);
    return progress(operation, `✗ ${nameOf(task)}: ${failure.headline}`);
  }
  const services = context.sandbox.services.map(({ name }) => name);
  const verification = { tree, services, checks: run.checks };
  const { git } = context.agent;
  try {
    await git.commit(commitMessage(run, task, attempt), verification.tree);
  } catch (error) {
    if (!hasCode(error, 'branch-moved')) throw error;
    // A person has committed, and this tree may lack their change. The attempt stays claimed, to be verified again.
    await requireBranch(run, context.sandbox);
    return git.sync();
  }
  // This also finds the commit of a process that was killed before it could record it.
  const commit = git.base === task.start?.commit ? undefined : git.base;
  Object.assign(attempt, { outcome: 'passed', verification, commit } satisfies Partial<Attempt>);
  attempt.failure = task.start = task.checkpoint = undefined;
  if (attempt.role !== 'fix') task.status = 'completed';
  saveRun(run);
  const done = { task: task.title, fix: 'fix verified', scenario: 'passed' }[attempt.role];
  step(operation, `✓ ${nameOf(task)}: ${done}${commit ? ` (${shortCommit(commit)})` : ''}`);
}

function emptyClaim(task: Task, { role, tree, accepted, summary }: Attempt): Failure | undefined {
  if (role === 'scenario' || accepted || tree !== task.start?.tree) return undefined;
  const headline = 'The agent said that it was done, but changed no file';
  return { kind: 'no-change', headline, output: summary };
}

/** Runs the gate and then each check, and returns the first failure. */
async function findFailure(context: Context, task: Task, tree: string): Promise<Failure | undefined> {
  const { run, runtime, operation } = context;
  const failure = async (kind: Failure['kind'], headline: string, output: string) => {
    const logs = await runtime.recentLogs(context);
    return { kind, headline, output: truncate(output, OUTPUT_CHARS), logs };
  };
  beginStep(context, task, `${nameOf(task)}: verifying the stack`);
  const error = await refreshStack(context, task, tree);
  if (error?.code === 'gate-failed') return failure('stack', 'The stack did not pass the gate', error.output);
  if (error) return failure('stack', 'The stack could not be started', error.output);

  const limits = { signal: operation.signal, timeoutMs: timeLimits(run).timeoutMs };
  for (const check of run.checks) {
    beginStep(context, task, `${nameOf(task)}: checking ${firstLine(check)}`);
    const { status, output, timedOut } = await context.agent.exec(check, limits);
    const reason = timedOut ? 'ran out of time' : `exited with status ${status}`;
    if (timedOut || status) return failure('check', `The check "${firstLine(check)}" ${reason}`, output);
  }
  return undefined;
}

function commitMessage(run: Run, task: Task, { role, summary }: Attempt): string {
  const subjects = {
    task: `${nameOf(task)}: ${task.title}`,
    fix: 'Fix the E2E scenario',
    scenario: 'Keep what the E2E test changed',
  };
  const parts = [subjects[role], summary, `Plan: ${run.plan.title}\nRun: ${run.id}`];
  const message = parts.filter(Boolean).join('\n\n');
  return message.replace(/[^\P{Cc}\t\n]/gu, '');
}
