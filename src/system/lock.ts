// A lock is a folder that holds one file, named after its owner. Renaming a folder succeeds onto an empty one
// and fails onto a full one, so taking a lock is atomic. Freeing a dead owner's lock deletes that owner's own
// file, which can never be a later owner's. There is no time-out, so a slow owner never loses its lock.
// The file lists the programs that the owner has started, as those outlive a `kill -9`.
import { appendFileSync, readFileSync, renameSync, rmdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { bestEffort, hasCode } from './errors.ts';
import { homePath, listFolder, makeFolder, uniqueSuffix, unlessMissing } from './files.ts';
import { type Operation, progress } from './operation.ts';
import { endTree, isAlive, startTime } from './process-tree.ts';
import { lines } from './text.ts';

const RETRY_MS = 20;
const QUIET_WAIT_MS = 2000;

/** The owner files of the locks that this process holds. */
const held = new Set<string>();

/** Runs `work` while no other process or call holds the lock `name`. Not re-entrant. */
export async function withLock<T>(
  name: string,
  operation: Operation,
  work: () => T | Promise<T>,
): Promise<T> {
  let unlock = tryLock(name);
  for (let waited = 0; !unlock; waited += RETRY_MS) {
    if (waited === QUIET_WAIT_MS) {
      progress(operation, `Waiting for another ktrdr command (process ${lockHolder(name) ?? 'ending'})...`);
    }
    await sleep(RETRY_MS, undefined, { signal: operation.signal });
    unlock = tryLock(name);
  }
  try {
    return await work();
  } finally {
    unlock();
  }
}

/** Takes the lock if it is free, and returns the function that releases it. */
export function tryLock(name: string): (() => void) | undefined {
  if (lockHolder(name) !== undefined) return undefined;
  const lock = homePath('locks', name);
  const owner = `${process.pid}.${startTime(process.pid) ?? ''}.${uniqueSuffix()}`;
  const draft = homePath('locks', `.${owner}`);
  try {
    makeFolder(draft);
    writeFileSync(join(draft, owner), '');
    renameSync(draft, lock);
    held.add(join(lock, owner));
    return () => release(join(lock, owner));
  } catch (error) {
    bestEffort(() => rmSync(draft, { recursive: true }));
    if (hasCode(error, 'ENOTEMPTY', 'EEXIST')) return undefined;
    throw error;
  }
}

/** The pid of the live process that holds the lock. Frees the lock if its holder has died. */
export function lockHolder(name: string): number | undefined {
  const lock = homePath('locks', name);
  for (const owner of listFolder(lock)) {
    const [pid, started] = owner.split('.');
    if (isAlive(Number(pid), started)) return Number(pid);
    endOrphans(join(lock, owner));
    rmSync(join(lock, owner), { force: true });
  }
  return undefined;
}

/** Records a child process, so that the next lock holder can end it if this process is killed. */
export function recordChild(pid: number): void {
  for (const file of held) bestEffort(() => appendFileSync(file, `${pid}.${startTime(pid) ?? ''}\n`));
}

function endOrphans(ownerFile: string): void {
  for (const child of lines(unlessMissing(() => readFileSync(ownerFile, 'utf8')) ?? '')) {
    const [pid, started] = child.split('.');
    endTree(Number(pid), started);
  }
}

function release(ownerFile: string): void {
  held.delete(ownerFile);
  rmSync(ownerFile, { force: true });
  // This fails when the next owner has already taken the lock.
  bestEffort(() => rmdirSync(dirname(ownerFile)));
}
