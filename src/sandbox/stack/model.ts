// Questions about a resolved Compose model.
import type { ComposeDependency, ComposeModel, ComposeService } from '../../docker/model.ts';

/** The services that these profiles enable. */
export function activeServices(model: ComposeModel, profiles: readonly string[]): string[] {
  const enabled = (service: ComposeService) =>
    !service.profiles?.length ||
    profiles.includes('*') ||
    service.profiles.some((name) => profiles.includes(name));
  return Object.entries(model.services).flatMap(([name, service]) =>
    enabled(service) && replicasOf(service) > 0 ? [name] : [],
  );
}

export function replicasOf(service: ComposeService): number {
  return service.scale ?? service.deploy?.replicas ?? 1;
}

/** The service that has this `container_name`. */
export function serviceNamed(model: ComposeModel, container: string): string | undefined {
  return Object.keys(model.services).find((name) => model.services[name]?.container_name === container);
}

/** `depends_on`, and the services whose namespaces or volumes this one joins by their container's name. */
export function dependenciesOf(model: ComposeModel, name: string): Record<string, ComposeDependency> {
  const { depends_on, network_mode, pid, ipc, volumes_from = [] } = model.services[name] ?? {};
  const joined = [network_mode, pid, ipc, ...volumes_from].flatMap((reference) => {
    const [kind, container = ''] = reference?.split(':') ?? [];
    return (kind === 'container' && serviceNamed(model, container)) || [];
  });
  return {
    ...Object.fromEntries(joined.map((service) => [service, { condition: 'service_started' }])),
    ...depends_on,
  };
}

/** Whether another service waits for this one to end. */
export function isAwaitedJob(model: ComposeModel, name: string): boolean {
  return Object.values(model.services).some(
    ({ depends_on }) => depends_on?.[name]?.condition === 'service_completed_successfully',
  );
}

/** A server that is stopped exits with 0 too. Ports, a health check or a restart policy show that it is one. */
export function mayBeJob(model: ComposeModel, name: string): boolean {
  const { ports = [], healthcheck, restart = 'no' } = model.services[name] ?? {};
  const serves =
    ports.length > 0 ||
    (healthcheck && !healthcheck.disable) ||
    ['always', 'unless-stopped'].includes(restart);
  return isAwaitedJob(model, name) || !serves;
}
