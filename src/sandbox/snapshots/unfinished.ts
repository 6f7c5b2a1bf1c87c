// Every command comes through here, and nearly always there is nothing to do, so the code that does it loads lazily.
import { rmSync } from 'node:fs';
import { listJournals } from '../../docker/copy/journal.ts';
import { KtrdrError, messageOf } from '../../system/errors.ts';
import { listFolder } from '../../system/files.ts';
import { notice, type Operation } from '../../system/operation.ts';
import { readState, writeState } from '../../system/state-file.ts';
import { withSandbox } from '../record/lock.ts';
import { type Sandbox, statePath } from '../record/sandbox.ts';
import { doubtsFolder } from './snapshot.ts';

const REBUILD_FORMAT_VERSION = 1;

/** On record while a restore has no tools, and so must overwrite the volumes. */
export interface Rebuild {
  /** The snapshot that holds the data from before. */
  fallback: string;
}

/** `withSandbox`, for work on containers or volumes. The last holder may have died in a copy, with services paused. */
export function withSandboxData<T>(
  sandbox: Sandbox,
  operation: Operation,
  work: (current: Sandbox) => T | Promise<T>,
): Promise<T> {
  return withSandbox(sandbox, operation, async (current) => {
    await finishInterruptedCopies(operation);
    return work(current);
  });
}

/** Finishes what interrupted copies left, of any sandbox: held services, half-placed data, half snapshots. */
export async function finishInterruptedCopies(operation: Operation): Promise<void> {
  for (const { path, sandboxId } of listJournals()) {
    const { finishCopy } = await import('../../docker/copy/guard.ts');
    try {
      if (await finishCopy(path, operation))
        notice(operation, {
          code: 'copy-recovered',
          subject: sandboxId,
          message: `Cleared up after an interrupted copy of data for ${sandboxId}`,
        });
    } catch (error) {
      operation.signal?.throwIfAborted();
      notice(operation, {
        code: 'copy-unfinished',
        subject: sandboxId,
        message: messageOf(error),
        hint: `It was for ${sandboxId}. The next command tries again.`,
      });
    }
  }
  if (listFolder(doubtsFolder()).length > 0) await (await import('./store.ts')).sweepSnapshots(operation);
}

/** Refuses data that may be half restored. Call it under the sandbox's lock. */
export function assertWhole(sandbox: Sandbox): void {
  assertNoCopyLeft(sandbox);
  const rebuild = readRebuild(sandbox);
  if (!rebuild) return;
  throw new KtrdrError(
    'data-unfinished',
    `A restore was interrupted, and sandbox ${sandbox.name} has only part of its data`,
    {
      hint: `Repeat it, or go back to the data from before: ktrdr sandbox snapshot restore ${rebuild.fallback}`,
    },
  );
}

export function assertNoCopyLeft({ id, name }: Sandbox): void {
  if (!listJournals().some(({ sandboxId }) => sandboxId === id)) return;
  throw new KtrdrError(
    'data-unfinished',
    `An interrupted copy of sandbox ${name}'s data can't be cleared up yet`,
    {
      hint: 'Mend what Docker reports above, then repeat the command.',
    },
  );
}

export function readRebuild(sandbox: Sandbox): Rebuild | undefined {
  return readState<Rebuild>(rebuildPath(sandbox), REBUILD_FORMAT_VERSION);
}

export function recordRebuild(sandbox: Sandbox, rebuild: Rebuild): void {
  writeState(rebuildPath(sandbox), REBUILD_FORMAT_VERSION, rebuild);
}

/** For when the data is whole again, or gone. */
export function forgetRebuild(sandbox: Sandbox): void {
  rmSync(rebuildPath(sandbox), { force: true });
}

function rebuildPath({ id }: Sandbox): string {
  return statePath(id, 'rebuild.json');
}
