// The library's snapshot calls. Saving and restoring have modules of their own.
import { hasCode } from '../../system/errors.ts';
import type { Operation } from '../../system/operation.ts';
import { missingVolumes } from './copy-into.ts';
import type { ListedSnapshot, Snapshot, SnapshotName, SnapshotOwner } from './snapshot.ts';
import {
  protectSnapshot,
  readSnapshot,
  readSnapshots,
  replaceRecord,
  requireSnapshot,
  snapshotId,
  unlessBusy,
  withSnapshot,
} from './store.ts';
import { finishInterruptedCopies } from './unfinished.ts';

export { type RestoreOptions, restoreSnapshot } from './restore.ts';
export { type SaveOptions, saveSnapshot } from './save.ts';
export type { CopyReport, ListedSnapshot, Snapshot, SnapshotName, SnapshotOwner } from './snapshot.ts';

/** A project's snapshots, or those of one group, oldest first. It works without an engine too. */
export async function listSnapshots(
  project: SnapshotOwner,
  options: Operation & { group?: string } = {},
): Promise<ListedSnapshot[]> {
  await finishInterruptedCopies(options);
  const listed: ListedSnapshot[] = readSnapshots(project, options.group);
  const unreachable = new Set<string>();
  for (const snapshot of listed) {
    const engine = JSON.stringify(snapshot.engine);
    try {
      if (!unreachable.has(engine)) snapshot.missing = await checkSnapshot(project, snapshot, options);
    } catch (error) {
      if (!hasCode(error, 'docker-unreachable', 'docker-failed', 'docker-too-old', 'program-missing'))
        throw error;
      unreachable.add(engine);
    }
  }
  return listed;
}

/** Returns the keys of a snapshot's missing volumes. A complete one is protected again, as `docker container prune` undoes that. */
async function checkSnapshot(
  project: SnapshotOwner,
  snapshot: Snapshot,
  operation: Operation,
): Promise<string[]> {
  const missing = await missingVolumes(snapshot.engine, snapshot.volumes, operation);
  const id = snapshotId(project, snapshot);
  await unlessBusy(id, async () => {
    const isCurrent = readSnapshot(id)?.createdAt === snapshot.createdAt;
    if (isCurrent && missing.length === 0) await protectSnapshot(id, snapshot, operation);
  });
  return missing;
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
