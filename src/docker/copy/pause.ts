// Which containers must stand still during a copy. Paused all together, they leave their volumes as a power cut
// would, which is a state that every database can recover from.
import type { ContainerDetails } from '../containers.ts';
import { COMPOSE_SERVICE } from '../labels.ts';
import type { CopyPlan, VolumePair } from './plan.ts';

export type Hold = Pick<CopyPlan, 'pause' | 'stop' | 'restart'>;

/** Those that can write to a source, and those that can so much as read a target. */
export function involved(
  containers: readonly ContainerDetails[],
  pairs: readonly VolumePair[],
): ContainerDetails[] {
  return containers.filter((container) => writesSource(container, pairs) || usesTarget(container, pairs));
}

export function planHold(containers: readonly ContainerDetails[], pairs: readonly VolumePair[]): Hold {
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

export function isMoving({ State }: ContainerDetails): boolean {
  return State.Status === 'running' || State.Status === 'restarting';
}

/** The containers that someone released or started during the copy. `held` is how they stood as it began. */
export function escaped(
  held: readonly ContainerDetails[],
  after: readonly ContainerDetails[],
): ContainerDetails[] {
  return after.filter(({ Id, State }) => {
    const earlier = held.find((container) => container.Id === Id)?.State;
    return (
      State.Status !== 'created' &&
      (earlier?.Status !== State.Status || earlier.StartedAt !== State.StartedAt)
    );
  });
}

/** Each one's service, or its own name when it isn't Compose's. */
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
