// When a container may start. Compose waits for Docker's own health probe, and the gate starts a container ahead
// of that ("early") only where that is very likely to work and can be repeated if it doesn't.
import { type ComposeDependency, type ComposeModel, dependenciesOf, mayBeJob } from '../../docker/model.ts';
import { hasPassed } from './verdict.ts';
import type { Watch } from './watch.ts';

const DATABASE_CLIENT =
  /\b(pg_isready|psql|mysql(admin)?|mariadb(-admin)?|(redis|valkey)-cli|mongo(sh)?)(?![\w./-])/;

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

/** The direct and indirect `service_healthy` dependencies that Compose would still be waiting for. */
export function unconfirmedDependencies(
  watches: readonly Watch[],
  model: ComposeModel,
  service: string,
): Watch[] {
  const services = new Set([service]);
  const unconfirmed: Watch[] = [];
  for (const name of services) {
    for (const { condition, on } of dependenciesAmong(watches, model, name)) {
      services.add(on.service);
      if (condition === 'service_healthy' && !on.isConfirmedHealthy) unconfirmed.push(on);
    }
  }
  return unconfirmed;
}

/**
 * A job such as a migration can't be taken back. And many health commands pass before their service is ready, which
 * Docker's interval hides. So one counts early only if a database answers it, and listens on its ports.
 */
export function mayStartEarly(watch: Watch, model: ComposeModel, unconfirmed: readonly Watch[]): boolean {
  const answers = ({ container: { healthCheck, exposedPorts }, observation }: Watch) =>
    observation.healthy &&
    exposedPorts.length > 0 &&
    DATABASE_CLIENT.test(healthCheck?.command.join(' ') ?? '');
  return watch.earlyStart === 'untried' && !mayBeJob(model, watch.service) && unconfirmed.every(answers);
}

export function isMet({ condition, on }: Dependency): boolean {
  const { started, healthy, state } = on.observation;
  if (condition === 'service_healthy') return healthy && state === 'running';
  return condition === 'service_completed_successfully' ? on.verdict.state === 'completed' : started;
}

/** True once the dependency is ready. The dependent's 30 s limit on restarts counts from then. */
export function isServing({ on }: Dependency): boolean {
  return on.observation.healthy || hasPassed(on.verdict);
}

/** Why the condition can never be met, if so. */
export function unsatisfiable({ condition, on }: Dependency): string | undefined {
  if (condition !== 'service_healthy') return undefined;
  const waits = `waits for ${on.service} to be healthy, but ${on.service}`;
  if (!on.container.healthCheck) return `${waits} has no health check`;
  return on.verdict.state === 'completed' ? `${waits} has exited` : undefined;
}
