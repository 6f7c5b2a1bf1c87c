// Which settings of a stack reach outside its containers and its folder. A key that isn't listed here does.
import type { ComposeModel, ComposeMount, ComposeService } from '../../docker/model.ts';
import { isInside } from '../../system/files.ts';
import { isObject } from '../../system/state-file.ts';
import type { Stack } from '../stack/stack.ts';
import { childrenOf } from './fingerprint.ts';

/** `true` for a harmless setting, a test of its value, or a rule for each of its keys, with `*` for the others. */
type Rule = true | ((value: never, key: string) => boolean) | { [key: string]: Rule };

const harmless = (keys: string) => Object.fromEntries(keys.split(/\s+/).map((key) => [key, true as const]));

const SERVICE_KEYS = harmless(`attach cap_drop command configs container_name cpu_count cpu_percent cpu_period
  cpu_quota cpu_shares cpus cpuset depends_on domainname entrypoint environment expose healthcheck hostname image init links
  mem_limit mem_reservation memswap_limit pids_limit platform profiles pull_policy read_only restart scale secrets shm_size
  stdin_open stop_grace_period stop_signal tmpfs tty ulimits user working_dir`);
const BUILD_KEYS = harmless(
  'args dockerfile_inline labels no_cache platforms pull secrets shm_size tags target',
);
const LOOPBACK = /^(127\.[\d.]+|::1)$/;

/** The paths of the settings that reach outside. `model` has its symlinks resolved. */
export function reachingPaths(stack: Stack, model: ComposeModel): string[][] {
  const { sandbox, settings } = stack;
  const isOwnPath = (path: string) =>
    path.startsWith('/') && isInside(sandbox.path, path) && !isInside(sandbox.commonDir, path);
  const isPrivate = (kind: 'volumes' | 'networks') => (_: unknown, key: string) => {
    const { name = key, driver = 'local', ...rest } = model[kind]?.[key] ?? {};
    const isShared = settings.share.includes(key) || settings.share.includes(name);
    const others = walk(rest, harmless('labels internal attachable'), []);
    return !isShared && /^(local|bridge)$/.test(driver) && others.length === 0;
  };
  const isOwnMount = ({ type, source, bind }: ComposeMount & { bind?: { propagation?: string } }) =>
    type === 'bind'
      ? isOwnPath(source ?? '') && !bind?.propagation
      : type === 'tmpfs' || (type === 'volume' && (!source || isPrivate('volumes')(null, source)));
  const service: Rule = {
    ...SERVICE_KEYS,
    build: {
      ...BUILD_KEYS,
      context: isOwnPath,
      dockerfile: isOwnPath,
      additional_contexts: {
        '*': (path: string) => isOwnPath(path) || /^(service:|docker-image:)/.test(path),
      },
    },
    deploy: {
      ...harmless('mode replicas restart_policy'),
      resources: { limits: true, reservations: harmless('cpus memory') },
    },
    labels: { '*': (_: unknown, key: string) => !/^com\.docker\.|ktrdr/.test(key) },
    logging: ({ driver = 'local' }: { driver?: string }) => /^(local|json-file|none)$/.test(driver),
    network_mode: (mode: string) => mode === 'none',
    networks: { '*': isPrivate('networks') },
    ports: { '*': { '*': true, host_ip: (address: string) => LOOPBACK.test(address) } },
    security_opt: (options: string[]) =>
      options.every((option) => /^no-new-privileges([:=]true)?$/.test(option)),
    volumes: { '*': isOwnMount },
  };
  const files = { '*': { name: true, content: true, file: isOwnPath } } as const;
  const rules: Rule = {
    name: true,
    services: { '*': service },
    volumes: { '*': isPrivate('volumes') },
    networks: { '*': isPrivate('networks') },
    secrets: files,
    configs: files,
  };
  const paths = walk(model, rules, []);

  const reaching = Object.entries(model.services).filter(([name]) =>
    paths.some(([top, key]) => top === 'services' && key === name),
  );
  return [
    ...paths,
    // Any change to a service with power over the machine can use that power. A profile decides whether one starts.
    ...reaching.map(([name, one]) => (hasPower(one) ? ['services', name] : ['services', name, 'profiles'])),
    ...(reaching.some(([, { profiles }]) => profiles) ? [['ktrdr.yaml', 'profiles']] : []),
    ...(LOOPBACK.test(settings.bind) ? [] : [['ktrdr.yaml', 'bind']]),
  ];
}

function walk(value: unknown, rule: Rule | undefined, path: string[]): string[][] {
  const key = path.at(-1) ?? '';
  if (rule === true) return [];
  if (typeof rule === 'function') return rule(value as never, key) ? [] : [path];
  if (rule)
    return childrenOf(value).flatMap(([name, child]) =>
      walk(child, Object.hasOwn(rule, name) ? rule[name] : rule['*'], [...path, name]),
    );
  const isEmpty =
    value === null || value === undefined || (isObject(value) && Object.keys(value).length === 0);
  return isEmpty || key.startsWith('x-') ? [] : [path];
}

function hasPower(service: ComposeService): boolean {
  const keys = ['cap_add', 'devices', 'device_cgroup_rules', 'pid', 'userns_mode', 'provider'];
  return (
    machineAccess(service) !== undefined ||
    service.network_mode === 'host' ||
    keys.some((key) => key in service)
  );
}

/** How a service controls the whole machine, if it does: the key that allows it, and the socket's path. */
export function machineAccess(service: ComposeService): { key: string; socket?: string } | undefined {
  const key = ['privileged', 'use_api_socket'].find((name) => Reflect.get(service, name) === true);
  if (key) return { key };
  const isSocket = (path = '') =>
    /(docker|podman|containerd)[\w.-]*\.sock$|^\/((var\/?)?(run\/?)?)$/.test(path);
  const mount = service.volumes?.find(({ type, source }) => type === 'bind' && isSocket(source));
  return mount && { key: 'volumes', socket: mount.source };
}
