import type { Operation } from '../../system/operation.ts';
import type { Snapshot, SnapshotName, SnapshotOwner } from './snapshot.ts';
import { replaceRecord, requireSnapshot, snapshotId, withSnapshot } from './store.ts';
import { finishInterruptedCopies } from './unfinished.ts';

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
