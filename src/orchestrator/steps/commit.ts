import { treeOf } from '../../git/checkout.ts';
import { hasCode } from '../../system/errors.ts';
import { type Attempt, nameOf, type Run, type Task } from '../record/run.ts';
import { requireBranch } from '../workspace/branch.ts';
import type { Context } from './context.ts';

/** Puts verified work on the branch. Gives no commit when there was nothing to add. */
export async function commitWork(
  context: Context,
  task: Task,
  attempt: Attempt,
): Promise<string | undefined> {
  const { run, sandbox } = context;
  const { git } = context.agent;
  const message = messageFor(run, task, attempt);
  try {
    await git.commit(message);
  } catch (error) {
    if (!hasCode(error, 'branch-moved')) throw error;
    // A person committed meanwhile. It is the files that were verified, so they go on top as one commit.
    await requireBranch(run, sandbox);
    await git.sync();
    await git.commit(message);
  }
  context.committedTree = await treeOf(sandbox, git.base);
  // This also finds the commit of a process that was killed before it could record it.
  return git.base === task.start?.commit ? undefined : git.base;
}

function messageFor(run: Run, task: Task, { role, summary }: Attempt): string {
  const subjects = {
    task: `${nameOf(task)}: ${task.title}`,
    fix: 'Fix the E2E scenario',
    scenario: 'Keep what the E2E test changed',
  };
  const parts = [subjects[role], summary, `Plan: ${run.plan.title}\nRun: ${run.id}`];
  return parts
    .filter(Boolean)
    .join('\n\n')
    .replace(/[^\P{Cc}\t\n]/gu, '');
}
