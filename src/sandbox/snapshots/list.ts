import type { Operation } from '../../system/operation.ts';
import type { Snapshot, SnapshotOwner } from './snapshot.ts';
import { readSnapshots } from './store.ts';
import { finishInterruptedCopies } from './unfinished.ts';

/** A project's snapshots, or those of one group, oldest first. It needs no engine. */
export async function listSnapshots(
  project: SnapshotOwner,
  options: Operation & { group?: string } = {},
): Promise<Snapshot[]> {
  await finishInterruptedCopies(options);
  return readSnapshots(project, options.group);
}
