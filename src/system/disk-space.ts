import { randomBytes } from 'node:crypto';
import { existsSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { bestEffort, KtrdrError } from './errors.ts';
import { homePath, makeFolder } from './files.ts';
import { run } from './process.ts';

const RESERVE_BYTES = 1024 * 1024;

/** Sets aside the disk space that `down` and `destroy` need for their locks and records on a full disk. */
export function reserveDiskSpace(): void {
  const file = reservePath();
  bestEffort(() => {
    if (statSync(file, { throwIfNoEntry: false })?.size === RESERVE_BYTES) return;
    makeFolder(dirname(file));
    // On a nearly full disk, the part that fits stays. Zeros would take no space on a file system that compresses.
    writeFileSync(file, randomBytes(RESERVE_BYTES), { mode: 0o600 });
  });
}

/** Lets a command that frees disk space use the reserve. */
export async function withReservedDiskSpace<T>(work: () => Promise<T>): Promise<T> {
  const reserved = existsSync(reservePath());
  bestEffort(() => rmSync(reservePath()));
  try {
    return await work();
  } finally {
    if (reserved) reserveDiskSpace();
  }
}

/** Deletes a folder without following symlinks. Node's `rm` would hold every file's name in memory at once. */
export async function removeTree(path: string): Promise<void> {
  const remove = () => run({ program: 'rm', args: ['-rf', '--', path] }, { onLine: () => {} });
  if (!existsSync(path) || (await remove()).status === 0) return;
  // Some folders are read-only, such as those of Go's module cache.
  await run({
    program: 'find',
    args: [path, '-type', 'd', '!', '-perm', '-u=rwx', '-exec', 'chmod', 'u+rwx', '{}', ';'],
  });
  const { status, stderr } = await remove();
  if (status !== 0) throw cannotDelete(path, stderr);
}

/** Deletes what is in a folder, except files of the names in `keep` and the folders that hold them. */
export async function emptyFolder(path: string, keep: readonly string[]): Promise<void> {
  const others = keep.flatMap((name) => ['!', '-name', name]);
  const args = [path, '-mindepth', '1', ...others, '(', '!', '-type', 'd', '-o', '-empty', ')', '-delete'];
  const { status, stderr } = await run({ program: 'find', args });
  if (status !== 0) throw cannotDelete(path, stderr);
}

function cannotDelete(path: string, stderr: string): KtrdrError {
  return new KtrdrError('permission-denied', `Cannot delete ${path}: ${stderr.trim().split('\n').at(-1)}`, {
    hint: 'Stop whatever still writes there, or delete it yourself. Then repeat the command.',
  });
}

function reservePath(): string {
  return homePath('cache', 'reserved-space');
}
