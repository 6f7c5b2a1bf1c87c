// Every command comes through here, and nearly always there is nothing to do, so the code that does it loads lazily.
import { rmSync } from 'node:fs';
import { listJournals } from '../../docker/copy/journal.ts';
import { KtrdrError, messageOf } from '../../system/errors.ts';
import { listFolder } from '../../system/files.ts';
import { notice, type Operation } from '../../system/operation.ts';
import { readState } from '../../system/state-file.ts';
import { withSandbox } from '../record/lock.ts';
import { type Sandbox, statePath } from '../record/sandbox.ts';
import { pendingDeletionsFolder } from './snapshot.ts';

/** `withSandbox`, for work on containers or volumes. The lock's last holder may have died in a copy, with services paused. */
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

/** Finishes what interrupted copies left, of any sandbox: paused services, staged data, partial snapshots. */
export async function finishInterruptedCopies(operation: Operation): Promise<void> {
  for (const { path, sandboxId } of listJournals()) {
    const { finishCopy } = await import('../../docker/copy/guard.ts');
    try {
      if (await finishCopy(path, operation))
        notice(operation, {
          code: 'copy-recovered',
          subject: sandboxId,
          message: `Cleaned up after an interrupted copy of data for ${sandboxId}`,
          hint: "Any service that the copy had stopped is still stopped. 'ktrdr sandbox up' starts it.",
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
  if (listFolder(pendingDeletionsFolder()).length > 0)
    await (await import('./store.ts')).sweepSnapshots(operation);
}

/** Refuses data that may be half restored. Call it under the sandbox's lock. */
export function assertDataComplete(sandbox: Sandbox): void {
  assertNoCopyLeft(sandbox);
  const fallback = fallbackSnapshot(sandbox);
  if (!fallback) return;
  const message = `A restore was interrupted, and sandbox ${sandbox.name} has only part of its data`;
  const hint = `Repeat it, or go back to the data from before: ktrdr sandbox snapshot restore ${fallback}`;
  throw new KtrdrError('data-unfinished', message, { hint });
}

export function assertNoCopyLeft({ id, name }: Sandbox): void {
  if (!listJournals().some(({ sandboxId }) => sandboxId === id)) return;
  const message = `An interrupted copy of sandbox ${name}'s data can't be cleaned up yet`;
  const hint = 'Fix what Docker reports above, then repeat the command.';
  throw new KtrdrError('data-unfinished', message, { hint });
}

/** A stored `rebuild.json` marks volumes as partly overwritten, and names the snapshot of their earlier data. */
export function fallbackSnapshot({ id }: Sandbox): string | undefined {
  return readState<{ fallback: string }>(statePath(id, 'rebuild.json'), 1)?.fallback;
}

/** Call it once the data is complete again, or deleted. */
export function forgetRebuild({ id }: Sandbox): void {
  rmSync(statePath(id, 'rebuild.json'), { force: true });
}
