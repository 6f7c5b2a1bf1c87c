import { join } from 'node:path';
import { readText } from '../system/files.ts';
import { timestamp } from '../system/text.ts';
import { git } from './git.ts';
import { inspectWork } from './work.ts';
import type { Worktree } from './worktrees.ts';

// A rescue must not fail because no name is configured.
const AUTHOR = {
  GIT_AUTHOR_NAME: 'ktrdr',
  GIT_AUTHOR_EMAIL: 'ktrdr@localhost',
  GIT_COMMITTER_NAME: 'ktrdr',
  GIT_COMMITTER_EMAIL: 'ktrdr@localhost',
};

// Changes that a stopped rebase or merge has stashed. Only these files refer to them.
const AUTOSTASHES = ['rebase-merge/autostash', 'rebase-apply/autostash', 'MERGE_AUTOSTASH'];

/**
 * Saves uncommitted, untracked and detached-HEAD work under `refs/ktrdr/rescue/LABEL/`, and returns the ref,
 * or undefined when there is none. The checkout is left as it is. The commit has the shape of a stash:
 * its tree is the files, its first parent HEAD, and its second what was staged, with any autostash behind that.
 */
export async function rescueWork(checkout: Worktree, label: string): Promise<string | undefined> {
  const { head, indexTree, filesTree, changed, detached } = await inspectWork(checkout);
  const autostashes = AUTOSTASHES.map((file) => readText(join(checkout.gitDir, file))?.trim()).filter(
    Boolean,
  );
  if (changed.length + autostashes.length === 0 && !detached) return undefined;

  // The folder may be gone.
  const repository = { gitDir: checkout.gitDir };
  const commit = (tree: string, parents: (string | undefined)[], message: string) => {
    const parentArgs = parents.flatMap((parent) => (parent ? ['-p', parent] : []));
    return git(repository, ['commit-tree', '--no-gpg-sign', ...parentArgs, '-m', message, tree], {
      env: AUTHOR,
    });
  };
  const staged = await commit(indexTree, [head, ...autostashes], `Staged in ${label}`);
  const rescued = await commit(filesTree, [head, staged], `Work rescued from ${label}`);
  const ref = newRescueRef(label);
  await git(repository, ['update-ref', ref, rescued, '']);
  return ref;
}

export function newRescueRef(label: string): string {
  return `refs/ktrdr/rescue/${label}/${timestamp()}`;
}
