import type { Engine } from '../../docker/engine.ts';
import { homePath } from '../../system/files.ts';

/** A saved copy of a sandbox's volumes. It belongs to the project, and outlives the sandbox. */
export interface Snapshot {
  name: string;
  group?: string;
  /** The name of the sandbox that it was taken from. */
  sandbox: string;
  /** What that sandbox had checked out. Null when that was no commit. */
  commit: string | null;
  createdAt: string;
  /** What it takes up on the engine's disk. */
  sizeBytes: number;
  engine: Engine;
  volumes: DataVolume[];
  /** Data that the sandbox had, and that the snapshot lacks. */
  leftOut?: string[];
}

export interface ListedSnapshot extends Snapshot {
  /** The keys of the volumes that the engine no longer has. Absent when the engine can't be asked. */
  missing?: string[];
}

export interface DataVolume {
  /** The same in every copy of a stack: the volume's key in the Compose file, `service:/path`, or `./path` for a database file. */
  key: string;
  /** Its name in Docker. A stack's folder of data or database file has its absolute path here. */
  volume: string;
}

export interface SnapshotName {
  name: string;
  /**
   * Keeps a program's snapshots, such as one run's checkpoints, apart from those that people save. Each group has
   * its own names, and no command shows it.
   */
  group?: string;
}

/** Any sandbox of a project, or the project itself. */
export interface SnapshotOwner {
  commonDir: string;
}

/** What a copy did and left out. The same was emitted as events. */
export interface CopyReport {
  /** The keys of the volumes that were copied. */
  copied: string[];
  /** The services that were paused or restarted. */
  held: string[];
  /** Volumes that the sandbox has no place for. */
  onlyInSource: string[];
  /** Volumes of the sandbox that were left as they were. */
  onlyInSandbox: string[];
  /** Other writable mounts, such as code and shared volumes. */
  notCovered: string[];
  /** Data that the copy lacks. Unless this is empty, the copy is incomplete. */
  leftOut: string[];
}

/** Where volumes are marked for deletion. */
export function pendingDeletionsFolder(): string {
  return homePath('snapshots', 'doubts');
}
