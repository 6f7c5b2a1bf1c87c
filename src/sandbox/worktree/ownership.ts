// Whether a folder is a sandbox's, and ours to delete. The registry and `.env.sandbox` can say anything,
// so the proof is a marker file in the worktree's git folder, which only `create` writes.
import { lstatSync, rmSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { claimedGitDir } from '../../git/repository.ts';
import { worktreePath } from '../../git/worktrees.ts';
import { readDotenv } from '../../system/dotenv.ts';
import { isRegularFile, listFolder, readText, unlessMissing, unlessUnreadable } from '../../system/files.ts';
import { parseObject, writeState } from '../../system/state-file.ts';
import { slugify } from '../../system/text.ts';
import { ENV_FILE, isHalfCreated, type Sandbox } from '../record/sandbox.ts';
import { isValidId } from '../record/store.ts';

const MARKER = 'ktrdr-created';
const FORMAT_VERSION = 1;

type Marked = Pick<Sandbox, 'id' | 'gitDir' | 'path'>;

export function ownsFolder(sandbox: Sandbox): boolean {
  const { origin, gitDir, commonDir, path } = sandbox;
  if (origin !== 'created' || gitDir === commonDir) return false;
  // A symlink in the folder's place is not ours.
  if (!unlessMissing(() => lstatSync(path))?.isDirectory()) return false;
  const isMarked = readMarker(gitDir)?.id === sandbox.id && worktreePath(gitDir) === path;
  return (isMarked && isStillThere(sandbox)) || isStillEmpty(sandbox);
}

/** Whether `create` has put no file in the folder yet. git's entry and the marker may still be missing. */
export function isStillEmpty(sandbox: Sandbox): boolean {
  const isLink = (name: string) => name === '.git' && isRegularFile(join(sandbox.path, name));
  return isHalfCreated(sandbox) && listFolder(sandbox.path).every(isLink);
}

/** False once the folder was deleted or replaced. Either sign is enough, as a service may overwrite one of them. */
export function isStillThere({ id, path, gitDir }: Sandbox): boolean {
  return claimedGitDir(path) === gitDir || claimedId(path) === id;
}

export function markAsCreated({ id, gitDir, path }: Marked): void {
  writeState(join(gitDir, MARKER), FORMAT_VERSION, { id, inode: inodeOf(path) });
}

export function unmark({ id, gitDir }: Marked): void {
  if (readMarker(gitDir)?.id === id) rmSync(join(gitDir, MARKER));
}

export function readMarker(gitDir: string): { id?: unknown; inode?: unknown } | undefined {
  return parseObject(readText(join(gitDir, MARKER)) ?? '');
}

/** Finds a folder that was renamed in place, by its inode. A copy has another inode, so it doesn't match. */
export function renamedFolder({ id, gitDir, path }: Sandbox): string | undefined {
  const inode = readMarker(gitDir)?.inode;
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
