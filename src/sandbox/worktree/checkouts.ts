// A repository's checkouts, whichever tool made them.
import { existsSync } from 'node:fs';
import { heldBranch } from '../../git/refs.ts';
import { discoverRepository, type Repository } from '../../git/repository.ts';
import { linkedWorktrees } from '../../git/worktrees.ts';
import { hasCode } from '../../system/errors.ts';
import { isInside } from '../../system/files.ts';
import { hasFolder, type Sandbox, sandboxHolding } from '../record/sandbox.ts';

export interface Checkout {
  path: string;
  /** Absent for a detached HEAD, except during a rebase. */
  branch?: string;
  isMain: boolean;
  sandbox?: Sandbox;
}

/** The main checkout, then the worktrees that git knows. A folder may be gone. */
export function checkoutsOf(
  { commonDir, mainPath }: Repository,
  known: readonly Sandbox[],
): Promise<Checkout[]> {
  const worktrees = [
    ...(mainPath ? [{ gitDir: commonDir, path: mainPath }] : []),
    ...linkedWorktrees(commonDir),
  ];
  return Promise.all(
    worktrees.map(async (worktree) => ({
      path: worktree.path,
      branch: await heldBranch(worktree),
      isMain: worktree.gitDir === commonDir,
      sandbox: known.find(({ path }) => path === worktree.path),
    })),
  );
}

/** The checkout that holds a path. Another tool's worktrees may lie inside the main checkout. */
export function innermostCheckout(checkouts: readonly Checkout[], folder: string): Checkout | undefined {
  return checkouts
    .filter(({ path }) => isInside(path, folder))
    .sort((a, b) => b.path.length - a.path.length)[0];
}

/** Whether another tool made it, and `switch` or `init` could adopt it. */
export function isPlainWorktree({ path, isMain, sandbox }: Checkout): boolean {
  return !isMain && !sandbox && existsSync(path);
}

/** The repository that holds `cwd`, if any. A sandbox's comes from our record, since a service may have rewritten `.git`. */
export async function repositoryHolding(cwd: string, known: Sandbox[]): Promise<Repository | undefined> {
  try {
    return sandboxHolding(known.filter(hasFolder), cwd) ?? (await discoverRepository(cwd));
  } catch (error) {
    if (hasCode(error, 'not-a-repository')) return undefined;
    throw error;
  }
}

/** The sandboxes of the repository that holds `cwd`, or outside any repository, all. */
export async function sandboxesAt(cwd: string, known: Sandbox[]): Promise<Sandbox[]> {
  const repository = await repositoryHolding(cwd, known);
  return known.filter(({ commonDir }) => !repository || commonDir === repository.commonDir);
}
