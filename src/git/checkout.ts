// Moving a checkout that an agent has worked in. As in work.ts, git must never start inside a nested repository.
import { KtrdrError } from '../system/errors.ts';
import { git, withoutFilters } from './git.ts';
import { branchInRebase, heldBranch } from './refs.ts';
import { listFiles, type Repository } from './repository.ts';
import { linkedWorktrees, type Worktree } from './worktrees.ts';

/** The git folder of each checkout that has a branch checked out or is rebasing it, by that branch. */
export async function checkedOutBranches(
  repository: Omit<Repository, 'gitDir'>,
): Promise<Map<string, string>> {
  const gitDirs = linkedWorktrees(repository.commonDir).map(({ gitDir }) => gitDir);
  if (repository.mainPath) gitDirs.unshift(repository.commonDir);
  const holders = new Map<string, string>();
  for (const gitDir of gitDirs) {
    const branch = await heldBranch({ gitDir });
    if (branch) holders.set(branch, gitDir);
  }
  return holders;
}

/** Checks out `branch` at `commit`, making or moving it. Without `force`, git refuses to overwrite uncommitted work. */
export async function switchBranch(
  checkout: Worktree,
  branch: string,
  commit: string,
  { force = false, keepIgnored = false } = {},
): Promise<void> {
  // git would allow it, and leave behind the commits that the rebase has made so far.
  if (!force && branchInRebase(checkout)) {
    const hint = "Finish it with 'git rebase --continue', or give it up with 'git rebase --abort'.";
    throw new KtrdrError('git-failed', `A rebase is under way in ${checkout.path}`, { hint });
  }
  const args = [
    'checkout',
    force ? '--force' : '--no-force',
    keepIgnored ? '--no-overwrite-ignore' : '--overwrite-ignore',
    '--quiet',
    '--no-recurse-submodules',
    '--no-track',
    '-B',
    branch,
    commit,
  ];
  await git(checkout, args, { env: await withoutFilters(checkout) });
}

/** Checks out `commit` with no branch, and discards any edits to tracked files. */
export async function detachAt(checkout: Worktree, commit: string): Promise<void> {
  await git(checkout, ['checkout', '--quiet', '--force', '--no-recurse-submodules', '--detach', commit]);
}

/** Moves the checked-out branch and its files to `commit`. Git refuses to overwrite uncommitted work. */
export async function resetBranch(checkout: Worktree, commit: string, reason: string): Promise<void> {
  const env = { ...(await withoutFilters(checkout)), GIT_REFLOG_ACTION: `ktrdr: ${reason}` };
  await git(checkout, ['reset', '--keep', '--quiet', '--no-recurse-submodules', commit, '--'], { env });
}

/** The files that git looks at: all but the ignored ones. */
export async function visibleFiles(checkout: Worktree): Promise<{ tracked: string[]; untracked: string[] }> {
  const [tracked, untracked] = await Promise.all([
    listFiles(checkout, ['--cached']),
    listFiles(checkout, ['--others', '--exclude-standard']),
  ]);
  return { tracked, untracked };
}

/** Resets the files to `source`, except those in `keep`. It deletes only files that the commit `rescued` has. */
export async function dropRescuedWork(
  checkout: Worktree,
  rescued: string,
  keep: readonly string[],
  source = 'HEAD',
): Promise<void> {
  const env = await withoutFilters(checkout);
  const run = (verb: string, ...args: string[]) =>
    git(checkout, [verb, '--no-recurse-submodules', ...args], { env });
  const excluded = keep.map((file) => `:(exclude,literal)${file}`);
  await run('read-tree', '--reset', rescued);
  await run('restore', `--source=${source}`, '--staged', '--worktree', '--', '.', ...excluded);
  await run('read-tree', '--reset', 'HEAD');
}
