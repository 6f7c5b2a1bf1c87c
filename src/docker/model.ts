// The parts of `docker compose config --format json` that we read.

export interface ComposeModel {
  name: string;
  services: Record<string, ComposeService>;
  volumes?: Record<string, ComposeVolume>;
  networks?: Record<string, ComposeNetwork>;
  secrets?: Record<string, FileSource>;
  configs?: Record<string, FileSource>;
}

type FileSource = { file?: string; content?: string; environment?: string };

export interface ComposeService {
  image?: string;
  build?: {
    context?: string;
    dockerfile?: string;
    dockerfile_inline?: string;
    tags?: string[];
    additional_contexts?: Record<string, string>;
    args?: Record<string, string | null>;
  };
  pull_policy?: string;
  command?: string[] | null;
  entrypoint?: string[] | null;
  working_dir?: string;
  container_name?: string;
  hostname?: string;
  labels?: Record<string, string>;
  profiles?: string[];
  ports?: ComposePort[];
  expose?: string[];
  environment?: Record<string, string | null>;
  volumes?: ComposeMount[];
  volumes_from?: string[];
  tmpfs?: string | string[];
  networks?: Record<string, { aliases?: string[]; ipv4_address?: string; ipv6_address?: string } | null>;
  network_mode?: string;
  isolation?: string;
  uts?: string;
  pid?: string;
  ipc?: string;
  external_links?: string[];
  extra_hosts?: string[] | Record<string, string | string[]>;
  dns?: string[];
  cap_add?: string[];
  cap_drop?: string[];
  depends_on?: Record<string, ComposeDependency>;
  restart?: string;
  healthcheck?: { disable?: boolean; test?: string[] };
  scale?: number;
  deploy?: { replicas?: number; restart_policy?: { condition?: string; max_attempts?: number } };
  secrets?: { source: string }[];
  configs?: { source: string }[];
  pre_start?: ComposeHook[];
  post_start?: ComposeHook[];
  pre_stop?: ComposeHook[];
  use_api_socket?: boolean;
  provider?: unknown;
  models?: unknown;
}

export interface ComposeHook {
  image?: string;
  command?: string[];
  environment?: Record<string, string | null>;
}

export interface ComposePort {
  target: number;
  /** A port or a range. Absent for a random port. */
  published?: string;
  host_ip?: string;
  protocol?: string;
}

export interface ComposeMount {
  type: string;
  /** Absent for an anonymous volume. */
  source?: string;
  target: string;
  read_only?: boolean;
  bind?: { create_host_path?: boolean };
}

export interface ComposeDependency {
  condition: 'service_started' | 'service_healthy' | 'service_completed_successfully';
  required?: boolean;
}

export interface ComposeVolume {
  name: string;
  external?: boolean;
  driver?: string;
  driver_opts?: Record<string, string>;
}

/** A network is named and declared in the same way as a volume. */
export interface ComposeNetwork extends ComposeVolume {
  enable_ipv4?: boolean;
  internal?: boolean;
  ipam?: { driver?: string; config?: ComposeSubnet[] };
}

export interface ComposeSubnet {
  subnet?: string;
  gateway?: string;
  ip_range?: string;
  aux_addresses?: Record<string, string>;
}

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

/** Every name by which one service may find another. */
export function serviceHostNames({ services }: ComposeModel): string[] {
  const names = Object.entries(services).flatMap(([name, { container_name, hostname, networks = {} }]) => [
    name,
    container_name ?? name,
    hostname ?? name,
    ...Object.values(networks).flatMap((attachment) => attachment?.aliases ?? []),
  ]);
  return [...new Set(names)];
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

/** Whether another service waits for this one to meet the condition. */
export function isAwaited(
  model: ComposeModel,
  name: string,
  condition: ComposeDependency['condition'],
): boolean {
  return Object.values(model.services).some(({ depends_on }) => depends_on?.[name]?.condition === condition);
}

export interface RestartPolicy {
  onlyOnFailure: boolean;
  maxRestarts: number;
}

/** Undefined for a service that is never restarted. As in Compose, `deploy.restart_policy` replaces `restart`. */
export function restartPolicyOf(model: ComposeModel, name: string): RestartPolicy | undefined {
  const { restart = 'no', deploy: { restart_policy: policy } = {} } = model.services[name] ?? {};
  const [condition = 'no', limit] = policy ? [policy.condition, policy.max_attempts] : restart.split(':');
  if (['no', 'none', ''].includes(condition)) return undefined;
  return {
    onlyOnFailure: condition === 'on-failure',
    maxRestarts: Number(limit) || Number.POSITIVE_INFINITY,
  };
}

/** A server that is stopped exits with 0 too. Ports, a health check or a restart policy show that it is one. */
export function mayBeJob(model: ComposeModel, name: string): boolean {
  const { ports = [], healthcheck, restart = 'no' } = model.services[name] ?? {};
  const serves =
    ports.length > 0 ||
    (healthcheck && !healthcheck.disable) ||
    ['always', 'unless-stopped'].includes(restart);
  return isAwaited(model, name, 'service_completed_successfully') || !serves;
}

/** Whether the stack has features that only Compose's own start implements, and the engine's doesn't. */
export function onlyComposeCanStart({ services, secrets = {}, configs = {} }: ComposeModel): boolean {
  const copiedIn = [...Object.values(secrets), ...Object.values(configs)].some(
    ({ content, environment }) => content ?? environment,
  );
  const dependencies = Object.values(services).flatMap(({ depends_on = {} }) => Object.values(depends_on));
  const mayBeGivenUp = dependencies.some(
    ({ required, condition }) => required === false && condition !== 'service_started',
  );
  return (
    copiedIn ||
    mayBeGivenUp ||
    Object.values(services).some(
      (service) =>
        service.pre_start ??
        service.post_start ??
        service.provider ??
        service.models ??
        service.use_api_socket,
    )
  );
}
