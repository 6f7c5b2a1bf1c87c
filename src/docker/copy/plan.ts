// A copy between volumes as plain data. It is stored as it is in the copy's journal.

import { join } from 'node:path';
import { isInside } from '../../system/files.ts';
import type { Engine } from '../engine.ts';
import type { ContainerDetails } from '../inspect.ts';
import { hostPath, isHostFolder, isMountOf, type Mount } from '../mounts.ts';
import type { Tools } from './tools.ts';

/** Each side is a volume's name, or the absolute path of a folder on the host. */
export interface VolumePair {
  from: string;
  to: string;
  /** Copies only this database file and its journals, and leaves the rest of the target. It is a relative path. */
  file?: string;
}

/** What SQLite and DuckDB add to a database's name for the files beside it. */
export const JOURNAL_SUFFIXES = ['-wal', '-shm', '-journal', '.wal'];

export interface CopyPlan {
  engine: Engine;
  pairs: VolumePair[];
  /** Creates the targets, with these labels. Without it they exist, and their content is replaced. */
  newVolumeLabels?: Record<string, string>;
  tools: Tools;
  /** The container that mounts pair N at `/from/N` and `/to/N`. */
  helper: string;
  /** The sandbox whose command this is. */
  sandboxId: string;
  /** Containers to pause. */
  pause: string[];
  /** Containers in a restart loop, which can't be paused. */
  stop: string[];
  /** Containers that have the targets' old files open, in the order in which they were started. */
  restart: string[];
  /** Those of the stopped containers that the caller starts itself. */
  leaveStopped?: string[];
}

/** The folder in each existing target where the new data waits until it is complete. */
export function stagingFolder({ newVolumeLabels, helper }: CopyPlan): string | undefined {
  return newVolumeLabels ? undefined : `.${helper}`;
}

export type PausePlan = Pick<CopyPlan, 'pause' | 'stop' | 'restart'>;

/** Whether the container can write to a source, or mounts a target. */
export function isInvolved(container: ContainerDetails, pairs: readonly VolumePair[]): boolean {
  const writesSource = container.mounts.some(
    (mount) => mount.writable && pairs.some(({ from, file }) => reaches(container, mount, from, file)),
  );
  return writesSource || usesTarget(container, pairs);
}

/** Paused together, the writers leave their volumes as a power cut would, which every database recovers from. */
export function planPause(containers: readonly ContainerDetails[], pairs: readonly VolumePair[]): PausePlan {
  const inState = (...states: string[]) =>
    containers
      .filter((container) => states.includes(container.state) && isInvolved(container, pairs))
      .sort((a, b) => Date.parse(a.startedAt) - Date.parse(b.startedAt));
  const ids = (list: ContainerDetails[]) => list.map(({ id }) => id);
  return {
    pause: ids(inState('running')),
    stop: ids(inState('restarting')),
    restart: ids(inState('running', 'paused').filter((container) => usesTarget(container, pairs))),
  };
}

export function isActive({ state }: ContainerDetails): boolean {
  return state === 'running' || state === 'restarting';
}

/** The containers that someone unpaused, stopped or started during the copy. */
export function ranSince(
  before: readonly ContainerDetails[],
  after: readonly ContainerDetails[],
): ContainerDetails[] {
  return after.filter(({ id, state, startedAt }) => {
    const earlier = before.find((container) => container.id === id);
    return state !== 'created' && (earlier?.state !== state || earlier.startedAt !== startedAt);
  });
}

export function usesTarget(container: ContainerDetails, pairs: readonly VolumePair[]): boolean {
  return container.mounts.some((mount) => pairs.some(({ to, file }) => reaches(container, mount, to, file)));
}

/** Only services count for a database file. Another container with the code, such as an agent's, may not survive a stop. */
function reaches({ service }: ContainerDetails, mount: Mount, side: string, file?: string): boolean {
  if (!isMountOf(mount, side)) return false;
  return (
    !file || !isHostFolder(side) || (service !== '' && isInside(hostPath(mount.source), join(side, file)))
  );
}

/** Where the container has the journals of the database files that it mounts by themselves. The host doesn't see them. */
export function innerJournals({ mounts }: ContainerDetails, pairs: readonly VolumePair[]): string[] {
  const files = pairs.flatMap(({ from, to, file }) => (file ? [join(from, file), join(to, file)] : []));
  return mounts
    .filter(({ source }) => files.includes(hostPath(source)))
    .flatMap(({ target }) => JOURNAL_SUFFIXES.map((suffix) => target + suffix));
}
