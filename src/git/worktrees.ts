import { existsSync, rmSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { listFolder, readText, writeIfChanged } from '../system/files.ts';
import { withLock } from '../system/lock.ts';
import type { Operation } from '../system/operation.ts';
import { slugify } from '../system/text.ts';
import { git } from './git.ts';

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
  return dotGit ? dirname(resolve(gitDir, dotGit)) : undefined;
}

/** git holds this lock from the start of `worktree add` until every file is checked out. */
export function isHalfMade({ gitDir }: Worktree): boolean {
  return existsSync(join(gitDir, 'locked'));
}

export function addWorktree(
  commonDir: string,
  { path, branch, from }: NewWorktree,
  operation: Operation,
): Promise<string> {
  const track = from?.startsWith('refs/remotes/') ? '--track' : '--no-track';
  const what = from ? [track, '-b', branch, '--', path, from] : ['--', path, branch];
  return withRepository(commonDir, operation, () =>
    git({ gitDir: commonDir }, ['worktree', 'add', ...what], { signal: operation.signal }),
  );
}

/**
 * Drops git's entry for a worktree whose folder is gone. `git worktree prune` would also drop the
 * user's other entries, such as those on a drive that isn't mounted.
 */
export function forgetWorktree(commonDir: string, path: string): Promise<void> {
  return withRepository(commonDir, {}, () => {
    const stale = linkedWorktrees(commonDir).filter(
      (worktree) => worktree.path === path && !existsSync(path),
    );
    for (const { gitDir } of stale) rmSync(gitDir, { recursive: true, force: true });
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
