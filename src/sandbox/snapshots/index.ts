// The library's snapshot calls. Saving and restoring have modules of their own.
import type { Operation } from '../../system/operation.ts';
import type { Snapshot, SnapshotName, SnapshotOwner } from './snapshot.ts';
import { readSnapshots, replaceRecord, requireSnapshot, snapshotId, withSnapshot } from './store.ts';
import { finishInterruptedCopies } from './unfinished.ts';

export { type RestoreOptions, restoreSnapshot } from './restore.ts';
export { type SaveOptions, saveSnapshot } from './save.ts';
export type { CopyReport, Snapshot, SnapshotName, SnapshotOwner } from './snapshot.ts';

/** A project's snapshots, or those of one group, oldest first. It needs no engine. */
export async function listSnapshots(
  project: SnapshotOwner,
  options: Operation & { group?: string } = {},
): Promise<Snapshot[]> {
  await finishInterruptedCopies(options);
  return readSnapshots(project, options.group);
}

/** Throws 'snapshot-not-found'. Volumes that can't be removed now are removed by a later command. */
export async function deleteSnapshot(
  project: SnapshotOwner,
  options: SnapshotName & Operation,
): Promise<Snapshot> {
  await finishInterruptedCopies(options);
  const id = snapshotId(project, options);
  return withSnapshot(id, options, async () => {
    const snapshot = requireSnapshot(project, options);
    replaceRecord(id, undefined);
    return snapshot;
  });
}
