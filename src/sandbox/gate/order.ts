import type { ComposeDependency, ComposeModel } from '../../docker/model.ts';
import { dependenciesOf } from '../../docker/model.ts';
import { isSettled } from './verdict.ts';
import type { Watch } from './watch.ts';

export interface Dependency extends ComposeDependency {
  on: Watch;
}

/** A dependency with no container is optional or in another profile: Compose has refused the rest already. */
export function dependenciesAmong(
  watches: readonly Watch[],
  model: ComposeModel,
  service: string,
): Dependency[] {
  return Object.entries(dependenciesOf(model, service)).flatMap(([name, dependency]) =>
    watches.filter((watch) => watch.service === name).map((on) => ({ ...dependency, on })),
  );
}

export function isMet({ condition, on }: Dependency): boolean {
  const { started, healthy, state } = on.observation;
  if (condition === 'service_healthy') return healthy && state === 'running';
  return condition === 'service_completed_successfully' ? on.verdict.state === 'completed' : started;
}

/** Whether a dependent that keeps crashing can no longer blame this dependency. */
export function isServing({ on }: Dependency): boolean {
  return on.observation.healthy || isSettled(on.verdict);
}

/** Why the condition can never be met, if so. */
export function hopeless({ condition, on }: Dependency): string | undefined {
  if (condition !== 'service_healthy') return undefined;
  if (!on.hasHealthCommand)
    return `waits for ${on.service} to be healthy, but ${on.service} has no health check`;
  return on.verdict.state === 'completed'
    ? `waits for ${on.service} to be healthy, but ${on.service} has exited`
    : undefined;
}
