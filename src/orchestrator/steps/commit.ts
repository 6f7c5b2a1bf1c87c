import { changedFiles } from '../../git/changes.ts';
import { listCommits, treeOf } from '../../git/commits.ts';
import { commitsBetween } from '../../git/marked-commits.ts';
import { trustedSettingsOf } from '../../sandbox/record/settings.ts';
import { hasCode } from '../../system/errors.ts';
import { step } from '../../system/operation.ts';
import { commitMessage, commitStyle } from '../decide/commit-message.ts';
import { shortCommit } from '../record/format.ts';
import { type Attempt, nameOf, type Task, type Verification } from '../record/run.ts';
import { saveRun } from '../record/store.ts';
import type { Context } from './context.ts';

const RECENT_COMMITS = 50;

/** Commits the verified tree, and records the attempt as passed. `ticked` is the plan, which is not the agent's work. */
export async function commitWork(
  context: Context,
  task: Task,
  attempt: Attempt,
  verification: Verification,
  ticked?: string,
): Promise<void> {
  const { run, sandbox, agent, operation } = context;
  const base = await baseOfWork(context, attempt);
  attempt.committing = { base, tree: verification.tree };
  saveRun(run);
  try {
    await makeCommit(context, task, attempt, verification.tree);
  } catch (error) {
    // A person has committed, and this tree may lack their change. The attempt stays claimed, to be verified again.
    if (!hasCode(error, 'branch-moved')) throw error;
    attempt.committing = undefined;
    return;
  }
  const commit = agent.git.base === base ? undefined : agent.git.base;
  const changes = await changedFiles(sandbox, base, agent.git.base);
  const files = changes.map(({ path }) => path).filter((path) => path !== ticked);
  Object.assign(attempt, { outcome: 'passed', verification, base, commit, files } satisfies Partial<Attempt>);
  attempt.committedAt = new Date().toISOString();
  attempt.failure = attempt.committing = task.start = task.checkpoint = task.approved = undefined;
  task.merge = context.branchState = undefined;
  if (attempt.role !== 'fix') task.status = 'completed';
  saveRun(run);
  const done = attempt.role === 'task' ? task.title : attempt.role === 'fix' ? 'fix verified' : 'passed';
  step(operation, `✓ ${nameOf(task)}: ${done}${commit ? ` (${shortCommit(commit)})` : ''}`);
}

/** The branch without the attempt's work, which a process that was killed may have committed already. */
export async function baseOfWork({ sandbox, agent }: Context, { committing }: Attempt): Promise<string> {
  if (!committing) return agent.git.base;
  for (const commit of await commitsBetween(sandbox.gitDir, committing.base, agent.git.base)) {
    if ((await treeOf(sandbox.gitDir, commit)) === committing.tree) return committing.base;
  }
  return agent.git.base;
}

/** Words the message as the repository words its commits. */
async function makeCommit(context: Context, task: Task, attempt: Attempt, tree: string): Promise<void> {
  const { run, sandbox, agent } = context;
  const { commit } = await trustedSettingsOf(sandbox);
  const history = await listCommits(sandbox.gitDir, '--no-merges', `--max-count=${RECENT_COMMITS}`, run.base);
  const style = commitStyle(
    commit?.message,
    history.map(({ subject }) => subject),
  );
  // The agent's own commits may be worded in any way.
  await agent.git.commit(commitMessage(style, run, task, attempt.summary), tree, {
    squash: style !== 'plain',
  });
}
