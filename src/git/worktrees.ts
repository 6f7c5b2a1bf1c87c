import { existsSync, rmSync, symlinkSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { bestEffort } from '../system/errors.ts';
import { listFolder, readText, realPath, writeIfChanged } from '../system/files.ts';
import { withLock } from '../system/lock.ts';
import type { Operation } from '../system/operation.ts';
import { slugify } from '../system/text.ts';
import { git, tryGit } from './git.ts';
import { currentBranch, setUpstream } from './refs.ts';
import { claimedGitDir } from './repository.ts';

export interface Worktree {
  gitDir: string;
  /** Where git believes it is. The folder may be gone. */
  path: string;
}

export interface NewWorktree {
  path: string;
  branch: string;
  /** Makes the branch at this commit, or tracking this remote ref. Without it the branch must exist. */
  from?: string;
}

export function linkedWorktrees(commonDir: string): Worktree[] {
  return listFolder(join(commonDir, 'worktrees')).flatMap((name) => {
    const gitDir = join(commonDir, 'worktrees', name);
    const path = worktreePath(gitDir);
    return path ? [{ gitDir, path }] : [];
  });
}

/** Undefined for a main checkout, and for a worktree that git has forgotten. */
export function worktreePath(gitDir: string): string | undefined {
  const dotGit = readText(join(gitDir, 'gitdir'))?.trim();
  return dotGit ? realPath(dirname(resolve(gitDir, dotGit))) : undefined;
}

export function worktreeAt(commonDir: string, path: string): Worktree | undefined {
  return linkedWorktrees(commonDir).find((worktree) => worktree.path === path);
}

/** `git worktree lock` keeps a worktree from removal, for one on a drive that isn't always mounted. */
export function isLocked({ gitDir }: Worktree): boolean {
  return existsSync(join(gitDir, 'locked'));
}

/** Adds a worktree without files. `checkOut` is the slow part, and needs no lock. */
export function addWorktree(
  commonDir: string,
  { path, branch, from }: NewWorktree,
  operation: Operation,
): Promise<Worktree> {
  const what = from ? ['--no-track', '-b', branch, '--', path, from] : ['--', path, branch];
  const { signal } = operation;
  return withRepository(commonDir, operation, async () => {
    await git({ gitDir: commonDir }, ['worktree', 'add', '--no-checkout', ...what], { signal });
    if (from?.startsWith('refs/remotes/')) await setUpstream({ gitDir: commonDir }, branch, from);
    return { gitDir: claimedGitDir(path) ?? join(commonDir, 'worktrees', basename(path)), path };
  });
}

/** git-crypt looks for its keys in each worktree's own git folder. A link lets `git-crypt lock` still remove them all. */
export function shareEncryptionKeys({ gitDir }: Worktree, commonDir: string): void {
  const [keys, link] = [join(commonDir, 'git-crypt'), join(gitDir, 'git-crypt')];
  if (existsSync(keys) && !existsSync(link)) symlinkSync(relative(gitDir, keys), link);
}

export async function checkOut(
  worktree: Worktree,
  { signal }: Operation,
  env?: NodeJS.ProcessEnv,
): Promise<void> {
  await git(worktree, ['read-tree', '--reset', '-u', '--no-recurse-submodules', 'HEAD'], { signal, env });
}

/**
 * Drops git's entry for a worktree whose folder is gone. `git worktree prune` would also drop the
 * user's other entries, such as those on a drive that isn't mounted.
 */
export async function forgetWorktree(commonDir: string, path: string): Promise<void> {
  await withRepository(commonDir, {}, () => {
    const named = join(commonDir, 'worktrees', basename(path));
    // An entry has no path if its creation or removal was killed halfway.
    const gitDir = worktreeAt(commonDir, path)?.gitDir ?? (worktreePath(named) ? undefined : named);
    if (!gitDir || existsSync(path)) return;
    rmSync(join(gitDir, 'gitdir'), { force: true });
    rmSync(gitDir, { recursive: true, force: true });
  });
}

/** Deletes a branch that `addWorktree` created, unless it has new commits or is checked out. */
export function dropNewBranch(commonDir: string, name: string, commit: string): Promise<void> {
  const repository = { gitDir: commonDir };
  return withRepository(commonDir, {}, async () => {
    const inUse = await Promise.all([repository, ...linkedWorktrees(commonDir)].map(currentBranch));
    if (inUse.includes(name)) return;
    // A git that was killed while it made the branch leaves this, and it would refuse every later attempt.
    bestEffort(() => rmSync(join(commonDir, 'refs', 'heads', `${name}.lock`)));
    const { status } = await tryGit(repository, ['update-ref', '-d', `refs/heads/${name}`, commit]);
    if (status === 0) await tryGit(repository, ['config', '--remove-section', `branch.${name}`]);
  });
}

/** Points a worktree and git's entry for it at each other, after a move or after a service changed `.git`. */
export function relinkWorktree({ gitDir, path }: Worktree): void {
  writeIfChanged(join(gitDir, 'gitdir'), `${join(path, '.git')}\n`, 0o644);
  writeIfChanged(join(path, '.git'), `gitdir: ${gitDir}\n`, 0o644);
}

/** Parallel git commands fail on each other's `config.lock` and half-made worktree entries. */
export function withRepository<T>(
  commonDir: string,
  operation: Operation,
  work: () => T | Promise<T>,
): Promise<T> {
  return withLock(`repository-${slugify(commonDir).slice(-100)}`, operation, work);
}
