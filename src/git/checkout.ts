// Moving a checkout that an agent has worked in. As in work.ts, git must never start inside a nested repository.
import { git, withoutFilters } from './git.ts';
import { currentBranch } from './refs.ts';
import { linkedWorktrees, type Worktree } from './worktrees.ts';

/** The git folder of each checkout that has a branch checked out, by that branch. */
export async function checkedOutBranches(repository: {
  commonDir: string;
  mainPath?: string;
}): Promise<Map<string, string>> {
  const { commonDir, mainPath } = repository;
  const gitDirs = [
    ...(mainPath ? [commonDir] : []),
    ...linkedWorktrees(commonDir).map(({ gitDir }) => gitDir),
  ];
  const holders = new Map<string, string>();
  for (const gitDir of gitDirs) {
    const branch = await currentBranch({ gitDir });
    if (branch) holders.set(branch, gitDir);
  }
  return holders;
}

/** Checks out `branch` at `commit`, making or moving it. Git refuses where that would overwrite uncommitted work. */
export async function switchBranch(checkout: Worktree, branch: string, commit: string): Promise<void> {
  const env = await withoutFilters(checkout);
  await git(
    checkout,
    ['checkout', '--quiet', '--no-recurse-submodules', '--no-track', '-B', branch, commit],
    { env },
  );
}

/** The command that lists the files in which two trees differ, each followed by a NUL, for a container to run. */
export function diffTreesCommand(from: string, to: string): string[] {
  return ['git', 'diff-tree', '-r', '-z', '--name-only', from, to];
}

/** Resets the files to HEAD, except those in `keep`. It deletes only files that the commit `rescued` has. */
export async function dropRescuedWork(
  checkout: Worktree,
  rescued: string,
  keep: readonly string[],
): Promise<void> {
  const env = await withoutFilters(checkout);
  await git(checkout, ['read-tree', '--reset', '--no-recurse-submodules', rescued], { env });
  const paths = ['.', ...keep.map((file) => `:(exclude,literal)${file}`)];
  await git(
    checkout,
    ['restore', '--source=HEAD', '--staged', '--worktree', '--no-recurse-submodules', '--', ...paths],
    { env },
  );
  await git(checkout, ['read-tree', '--reset', '--no-recurse-submodules', 'HEAD'], { env });
}
