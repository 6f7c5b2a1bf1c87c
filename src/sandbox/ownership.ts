// Whether a folder is a sandbox's, and ours to delete. The registry and `.env.sandbox` can say anything,
// so the proof is a mark in the worktree's git folder, which only `create` leaves.
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { claimedGitDir } from '../git/repository.ts';
import { worktreePath } from '../git/worktrees.ts';
import { isRegularFile, readText, realPath } from '../system/files.ts';
import { slugify } from '../system/text.ts';
import { isValidId } from './records.ts';
import { ENV_FILE, type Sandbox } from './sandbox.ts';

const MARK = 'ktrdr-created';

export function markAsCreated(gitDir: string): void {
  writeFileSync(join(gitDir, MARK), '');
}

export function unmark(gitDir: string): void {
  rmSync(join(gitDir, MARK), { force: true });
}

export function isMarked(gitDir: string): boolean {
  return existsSync(join(gitDir, MARK));
}

export function ownsFolder(sandbox: Sandbox): boolean {
  const { origin, gitDir, commonDir, path } = sandbox;
  const known = gitDir === commonDir ? undefined : worktreePath(gitDir);
  return (
    origin === 'created' &&
    isMarked(gitDir) &&
    known !== undefined &&
    realPath(known) === path &&
    isStillThere(sandbox)
  );
}

/** False once the folder was deleted and something else took its place. A service may spoil one of the two signs. */
export function isStillThere({ id, path, gitDir }: Sandbox): boolean {
  return claimedGitDir(path) === gitDir || claimedId(path) === id;
}

/** The id in a folder's `.env.sandbox`. */
export function claimedId(folder: string): string | undefined {
  const file = join(folder, ENV_FILE);
  const id =
    isRegularFile(file) &&
    /^\s*(?:export\s+)?INSTANCE_ID\s*=\s*["']?([\w-]+)/m.exec(readText(file) ?? '')?.[1];
  return isValidId(id) ? id : undefined;
}

/** The Python tool's ids have one dash where the folder has two. */
export function isNamedAfter(folder: string, id: string | undefined): boolean {
  return id !== undefined && slugify(basename(folder)) === slugify(id);
}

/** `destroy` moves the folder here first, so that a half-deleted one is never taken for work. */
export function trashPath({ id, path }: Sandbox): string {
  return join(dirname(path), `.${id}.ktrdr-trash`);
}
