export { deleteSnapshot } from './delete.ts';
export { listSnapshots } from './list.ts';
export { type RestoreOptions, restoreSnapshot } from './restore.ts';
export { type SaveOptions, saveSnapshot } from './save.ts';
export type { CopyReport, Snapshot, SnapshotName, SnapshotOwner } from './snapshot.ts';
