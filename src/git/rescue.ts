import { timestamp } from '../system/text.ts';
import { git } from './git.ts';
import { inspectWork } from './work.ts';
import type { Worktree } from './worktrees.ts';

// A rescue must not fail for want of a configured name.
const AUTHOR = {
  GIT_AUTHOR_NAME: 'ktrdr',
  GIT_AUTHOR_EMAIL: 'ktrdr@localhost',
  GIT_COMMITTER_NAME: 'ktrdr',
  GIT_COMMITTER_EMAIL: 'ktrdr@localhost',
};

/**
 * Saves uncommitted, untracked and detached-HEAD work under `refs/ktrdr/rescue/LABEL/`, and gives the ref,
 * or undefined when there is none. The checkout is left as it is. The commit has the shape of a stash:
 * its tree is the files, its first parent HEAD, and its second what was staged.
 */
export async function rescueWork(checkout: Worktree, label: string): Promise<string | undefined> {
  const { head, indexTree, filesTree, changed, detached } = await inspectWork(checkout);
  if (changed.length === 0 && !detached) return undefined;

  const commit = (tree: string, parents: (string | undefined)[], message: string) => {
    const parentArgs = parents.flatMap((parent) => (parent ? ['-p', parent] : []));
    return git(checkout, ['commit-tree', '--no-gpg-sign', ...parentArgs, '-m', message, tree], {
      env: AUTHOR,
    });
  };
  const staged = await commit(indexTree, [head], `Staged in ${label}`);
  const rescued = await commit(filesTree, [head, staged], `Work rescued from ${label}`);
  const ref = `refs/ktrdr/rescue/${label}/${timestamp()}`;
  await git(checkout, ['update-ref', ref, rescued, '']);
  return ref;
}
