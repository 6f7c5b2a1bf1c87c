// Which containers must be paused during a copy. Paused all together, they leave their volumes as a power cut
// would, which is a state that every database can recover from.
import type { ContainerDetails } from '../containers.ts';
import { COMPOSE_SERVICE } from '../labels.ts';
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
      .filter(({ State }) => states.includes(State.Status))
      .sort((a, b) => Date.parse(a.State.StartedAt) - Date.parse(b.State.StartedAt));
  const ids = (list: ContainerDetails[]) => list.map(({ Id }) => Id);
  return {
    pause: ids(inState('running')),
    stop: ids(inState('restarting')),
    restart: ids(inState('running', 'paused').filter((container) => usesTarget(container, pairs))),
  };
}

export function isActive({ State }: ContainerDetails): boolean {
  return State.Status === 'running' || State.Status === 'restarting';
}

/** The containers that someone unpaused, stopped or started during the copy. */
export function ranSince(
  before: readonly ContainerDetails[],
  after: readonly ContainerDetails[],
): ContainerDetails[] {
  return after.filter(({ Id, State }) => {
    const earlier = before.find((container) => container.Id === Id)?.State;
    return (
      State.Status !== 'created' &&
      (earlier?.Status !== State.Status || earlier.StartedAt !== State.StartedAt)
    );
  });
}

/** Each container's service, or its own name when it isn't Compose's. */
export function namesOf(containers: readonly ContainerDetails[]): string[] {
  return [
    ...new Set(containers.map(({ Config, Name }) => Config.Labels[COMPOSE_SERVICE] || Name.slice(1))),
  ].sort();
}

function writesSource({ Mounts }: ContainerDetails, pairs: readonly VolumePair[]): boolean {
  return Mounts.some(({ Name, RW }) => RW && pairs.some(({ from }) => from === Name));
}

function usesTarget({ Mounts }: ContainerDetails, pairs: readonly VolumePair[]): boolean {
  return Mounts.some(({ Name }) => pairs.some(({ to }) => to === Name));
}
