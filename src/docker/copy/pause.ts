// Which containers must be paused during a copy. Paused all together, they leave their volumes as a power cut
// would, which is a state that every database can recover from.
import type { ContainerDetails } from '../inspect.ts';
import type { CopyPlan, VolumePair } from './plan.ts';

export type PausePlan = Pick<CopyPlan, 'pause' | 'stop' | 'restart'>;

/** The containers that can write to a source, or that mount a target. */
export function involved(
  containers: readonly ContainerDetails[],
  pairs: readonly VolumePair[],
): ContainerDetails[] {
  return containers.filter((container) => writesSource(container, pairs) || usesTarget(container, pairs));
}

export function planPause(containers: readonly ContainerDetails[], pairs: readonly VolumePair[]): PausePlan {
  const inState = (...states: string[]) =>
    involved(containers, pairs)
      .filter(({ state }) => states.includes(state))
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

/** Each container's service, or its own name when it isn't Compose's. */
export function namesOf(containers: readonly ContainerDetails[]): string[] {
  return [...new Set(containers.map(({ service, name }) => service || name))].sort();
}

function writesSource({ mounts }: ContainerDetails, pairs: readonly VolumePair[]): boolean {
  return mounts.some(({ volume, writable }) => writable && pairs.some(({ from }) => from === volume));
}

function usesTarget({ mounts }: ContainerDetails, pairs: readonly VolumePair[]): boolean {
  return mounts.some(({ volume }) => pairs.some(({ to }) => to === volume));
}
