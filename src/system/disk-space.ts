import { randomBytes } from 'node:crypto';
import { existsSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { bestEffort } from './errors.ts';
import { homePath, makeFolder } from './files.ts';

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

function reservePath(): string {
  return homePath('cache', 'reserved-space');
}
