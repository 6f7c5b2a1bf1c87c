// Finding and removing containers, networks, volumes and images, mostly by their labels.
import { hasCode } from '../system/errors.ts';
import type { Operation } from '../system/operation.ts';
import { api, filtered, NOT_FOUND } from './api.ts';
import { listContainers, removeContainer } from './containers.ts';
import type { Engine } from './engine.ts';
import { inspectContainers } from './inspect.ts';
import { COMPOSE_PROJECT } from './labels.ts';
import { isAnonymous } from './volumes.ts';

export type ResourceKind = 'container' | 'network' | 'volume' | 'image';

/** The names of the resources of one kind that have any of the labels. An untagged image goes by its id. */
export async function listResources(
  engine: Engine,
  kind: ResourceKind,
  labels: Readonly<Record<string, string>>,
  operation: Operation = {},
): Promise<string[]> {
  const lists = Object.entries(labels).map((label) => namesWith(engine, kind, label.join('='), operation));
  return [...new Set((await Promise.all(lists)).flat())];
}

async function namesWith(
  engine: Engine,
  kind: ResourceKind,
  label: string,
  { signal }: Operation,
): Promise<string[]> {
  const filters = { label: [label] };
  const get = <T>(path: string) => api<T>(engine, `GET /${path}`, { query: filtered(filters), signal });
  if (kind === 'container')
    return (await listContainers(engine, filters, { signal })).map(({ name }) => name);
  if (kind === 'image') {
    const images = (await get<{ Id: string; RepoTags: string[] | null }[]>('images/json')) ?? [];
    return images.flatMap(({ Id, RepoTags }) =>
      RepoTags?.[0] && RepoTags[0] !== '<none>:<none>' ? RepoTags.map(shortImageName) : [Id],
    );
  }
  type Named = { Name: string }[] | null;
  const found =
    kind === 'network' ? await get<Named>('networks') : (await get<{ Volumes: Named }>('volumes'))?.Volumes;
  return (found ?? []).map(({ Name }) => Name).sort();
}

/** Podman spells out the registry that Docker leaves implied. */
function shortImageName(name: string): string {
  return name.replace(/^docker\.io\/(library\/)?/, '');
}

/** Removes all that it can, containers without a grace period, then throws the first failure. A 404 is none. */
export async function removeResources(
  engine: Engine,
  kind: ResourceKind,
  names: readonly string[],
  { signal }: Operation = {},
): Promise<void> {
  const failures = new Map<string, unknown>();
  const attempt = (name: string, removal: Promise<unknown>) =>
    removal.catch((error: unknown) => failures.set(name, error));
  if (kind === 'container') {
    await Promise.all(names.map((name) => attempt(name, removeContainer(engine, name, { signal }))));
    // Podman keeps a container until those that share its namespaces are gone.
    if (failures.size > 0 && failures.size < names.length)
      return removeResources(engine, kind, [...failures.keys()], { signal });
  } else {
    const options = { signal, allow: [NOT_FOUND] };
    // In order, because an image can go only after those that were built on it.
    for (const name of names)
      await attempt(name, api(engine, `DELETE /${kind}s/${encodeURIComponent(name)}`, options));
  }
  const errors = [...failures.values()];
  // An engine that stopped meanwhile matters more than a resource that is in use.
  if (errors.length > 0) throw errors.find((error) => !hasCode(error, 'docker-failed')) ?? errors[0];
}

export async function anonymousVolumesOf(
  engine: Engine,
  containers: readonly string[],
  operation: Operation,
): Promise<string[]> {
  const mounts = (await inspectContainers(engine, containers, operation)).flatMap(({ mounts }) => mounts);
  return mounts.flatMap(({ volume = '' }) => (isAnonymous(volume) ? [volume] : []));
}

/** The subnets of the engine's networks, except those of one Compose project. */
export async function subnetsOutside(
  engine: Engine,
  project: string,
  { signal }: Operation,
): Promise<string[]> {
  type Network = { Labels: Record<string, string> | null; IPAM: { Config?: { Subnet?: string }[] | null } };
  const networks = (await api<Network[]>(engine, 'GET /networks', { signal })) ?? [];
  return networks
    .filter(({ Labels }) => Labels?.[COMPOSE_PROJECT] !== project)
    .flatMap(({ IPAM }) => IPAM.Config?.flatMap(({ Subnet }) => Subnet || []) ?? []);
}
