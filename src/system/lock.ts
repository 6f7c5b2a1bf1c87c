// A lock is a folder that holds one file, named after its owner. Renaming a folder succeeds onto an empty one
// and fails onto a full one, so taking a lock is atomic. Freeing a dead owner's lock deletes that owner's own
// file, which can never be a later owner's. No time-out is involved: a slow owner is never robbed.
import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { hasCode } from './errors.ts';
import { listFolder, uniqueSuffix } from './files.ts';
import { homePath } from './home.ts';
import { type Operation, progress } from './operation.ts';

const RETRY_MS = 20;
const QUIET_WAIT_MS = 2000;

/** Runs `work` while no other process or call holds the lock `name`. Not re-entrant. */
export async function withLock<T>(
  name: string,
  operation: Operation,
  work: () => T | Promise<T>,
): Promise<T> {
  let release = tryLock(name);
  for (let waited = 0; !release; waited += RETRY_MS) {
    if (waited === QUIET_WAIT_MS) {
      progress(operation, `Waiting for another ktrdr command (process ${lockHolder(name) ?? 'ending'})...`);
    }
    await sleep(RETRY_MS, undefined, { signal: operation.signal });
    release = tryLock(name);
  }
  try {
    return await work();
  } finally {
    release();
  }
}

/** Takes the lock if it is free, and gives the function that releases it. */
export function tryLock(name: string): (() => void) | undefined {
  if (lockHolder(name) !== undefined) return undefined;
  const lock = homePath('locks', name);
  const owner = `${process.pid}.${startTime(process.pid) ?? ''}.${uniqueSuffix()}`;
  const draft = homePath('locks', `.${owner}`);
  try {
    mkdirSync(draft, { recursive: true });
    writeFileSync(join(draft, owner), '');
    renameSync(draft, lock);
    return () => rmSync(join(lock, owner), { force: true });
  } catch (error) {
    rmSync(draft, { recursive: true, force: true });
    if (hasCode(error, 'ENOTEMPTY', 'EEXIST')) return undefined;
    throw error;
  }
}

/** The id of the live process that holds the lock. A dead holder's lock is freed on the way. */
export function lockHolder(name: string): number | undefined {
  const lock = homePath('locks', name);
  for (const owner of listFolder(lock)) {
    const [pid, started] = owner.split('.');
    if (isAlive(Number(pid), started)) return Number(pid);
    rmSync(join(lock, owner), { force: true });
  }
  return undefined;
}

export function isAlive(pid: number, started: string | undefined): boolean {
  if (started) return startTime(pid) === started;
  try {
    return pid > 0 && process.kill(pid, 0);
  } catch (error) {
    return hasCode(error, 'EPERM');
  }
}

/** Tells a process from a later one with the same id. Undefined for a zombie, and where there is no /proc. */
export function startTime(pid: number): string | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    const [state, ...fields] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    return state === 'Z' ? undefined : fields[18];
  } catch {
    return undefined;
  }
}
