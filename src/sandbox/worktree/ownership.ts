// Whether a folder is a sandbox's, and ours to delete. The registry and `.env.sandbox` can say anything,
// so the proof is a mark in the worktree's git folder, which only `create` leaves.
import { lstatSync, rmSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { claimedGitDir } from '../../git/repository.ts';
import { worktreePath } from '../../git/worktrees.ts';
import { readDotenv } from '../../system/dotenv.ts';
import { isRegularFile, listFolder, readText, unlessMissing, unlessUnreadable } from '../../system/files.ts';
import { parseObject, writeState } from '../../system/state-file.ts';
import { slugify } from '../../system/text.ts';
import { ENV_FILE, isHalfMade, type Sandbox } from '../record/sandbox.ts';
import { isValidId } from '../record/store.ts';

const MARK = 'ktrdr-created';
const FORMAT_VERSION = 1;

type Marked = Pick<Sandbox, 'id' | 'gitDir' | 'path'>;

export function ownsFolder(sandbox: Sandbox): boolean {
  const { origin, gitDir, commonDir, path } = sandbox;
  const isFolder = unlessMissing(() => lstatSync(path))?.isDirectory();
  if (origin !== 'created' || gitDir === commonDir || !isFolder) return false;
  const isMarked = markOf(gitDir)?.id === sandbox.id && worktreePath(gitDir) === path;
  return (isMarked && isStillThere(sandbox)) || isStillEmpty(sandbox);
}

/** `create` has put no file in the folder yet. git may not have finished its entry, and there may be no mark. */
export function isStillEmpty(sandbox: Sandbox): boolean {
  const isLink = (name: string) => name === '.git' && isRegularFile(join(sandbox.path, name));
  return isHalfMade(sandbox) && listFolder(sandbox.path).every(isLink);
}

/** False once the folder was deleted and something else took its place. A service may spoil one of the two signs. */
export function isStillThere({ id, path, gitDir }: Sandbox): boolean {
  return claimedGitDir(path) === gitDir || claimedId(path) === id;
}

export function markAsCreated({ id, gitDir, path }: Marked): void {
  writeState(join(gitDir, MARK), FORMAT_VERSION, { id, inode: inodeOf(path) });
}

export function unmark({ id, gitDir }: Marked): void {
  if (markOf(gitDir)?.id === id) rmSync(join(gitDir, MARK));
}

export function markOf(gitDir: string): { id?: unknown; inode?: unknown } | undefined {
  return parseObject(readText(join(gitDir, MARK)) ?? '');
}

/** The folder under a new name beside its old one. A copy has another inode, and is not taken for it. */
export function renamedFolder({ id, gitDir, path }: Sandbox): string | undefined {
  const inode = markOf(gitDir)?.inode;
  const beside =
    inode === undefined ? [] : listFolder(dirname(path)).map((name) => join(dirname(path), name));
  return beside.find((folder) => inodeOf(folder) === inode && claimedId(folder) === id);
}

function inodeOf(path: string): string | undefined {
  return unlessMissing(() => String(lstatSync(path, { bigint: true }).ino));
}

/** The id in a folder's `.env.sandbox`. */
export function claimedId(folder: string): string | undefined {
  const file = join(folder, ENV_FILE);
  const id = isRegularFile(file) && unlessUnreadable(() => readDotenv(file))?.INSTANCE_ID;
  return isValidId(id) ? id : undefined;
}

/** The Python tool's ids have one dash where the folder has two. */
export function isNamedAfter(folder: string, id: string | undefined): boolean {
  return id !== undefined && slugify(basename(folder)) === slugify(id);
}
