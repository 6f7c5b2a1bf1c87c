import { KtrdrError } from '../../system/errors.ts';
import type { Operation } from '../../system/operation.ts';
import type { Sandbox } from '../sandbox.ts';
import type { CopyReport, Snapshot, SnapshotName, SnapshotOwner } from './snapshot.ts';

export type { CopyReport, Snapshot, SnapshotName, SnapshotOwner } from './snapshot.ts';

/** Takes the sandbox's lock. Throws 'no-data' when it has no volumes, and 'snapshot-exists' without `replace`. */
export function saveSnapshot(
  _sandbox: Sandbox,
  _options: SnapshotName & Operation & { replace?: boolean },
): Promise<Snapshot & CopyReport> {
  return unavailable();
}

/** Takes the sandbox's lock. What was running runs again afterwards. Throws 'snapshot-not-found'. */
export function restoreSnapshot(
  _sandbox: Sandbox,
  _options: SnapshotName & Operation,
): Promise<Snapshot & CopyReport> {
  return unavailable();
}

/** The snapshots of one group, oldest first. */
export function listSnapshots(
  _project: SnapshotOwner,
  _options: Operation & { group?: string } = {},
): Promise<Snapshot[]> {
  return unavailable();
}

/** Throws 'snapshot-not-found'. */
export function deleteSnapshot(
  _project: SnapshotOwner,
  _options: SnapshotName & Operation,
): Promise<Snapshot> {
  return unavailable();
}

function unavailable(): Promise<never> {
  const hint = 'Upgrade ktrdr.';
  return Promise.reject(new KtrdrError('unavailable', 'This build has no snapshots', { hint }));
}
