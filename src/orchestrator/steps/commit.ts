import { listCommits } from '../../git/commits.ts';
import { trustedSettingsOf } from '../../sandbox/record/settings.ts';
import { commitMessage, commitStyle } from '../decide/commit-message.ts';
import type { Attempt, Task } from '../record/run.ts';
import type { Context } from './context.ts';

const RECENT_COMMITS = 50;

/** Commits a verified tree, worded as the repository words its commits. */
export async function commitWork(
  context: Context,
  task: Task,
  attempt: Attempt,
  tree: string,
): Promise<void> {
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
