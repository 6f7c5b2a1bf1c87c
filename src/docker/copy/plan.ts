// A copy between volumes as plain data. It is stored as it is in the copy's journal.

import type { Engine } from '../engine.ts';
import type { ContainerDetails } from '../inspect.ts';
import { isMountOf } from '../mounts.ts';
import type { Tools } from './tools.ts';

/** Each side is a volume's name, or the absolute path of a folder on the host. */
export interface VolumePair {
  from: string;
  to: string;
}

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
    (mount) => mount.writable && pairs.some(({ from }) => isMountOf(mount, from)),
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

function usesTarget({ mounts }: ContainerDetails, pairs: readonly VolumePair[]): boolean {
  return mounts.some((mount) => pairs.some(({ to }) => isMountOf(mount, to)));
}
