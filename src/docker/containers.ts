import { setTimeout as sleep } from 'node:timers/promises';
import type { Operation } from '../system/operation.ts';
import { type ApiOptions, api, apiStream, CONFLICT, filtered, isPodman, NOT_FOUND } from './api.ts';
import { hasCgroups } from './capabilities.ts';
import type { Engine } from './engine.ts';
import {
  type ContainerDetails,
  type ContainerState,
  type Health,
  inspectContainers,
  parseState,
} from './inspect.ts';
import {
  COMPOSE_FILES,
  COMPOSE_ONE_OFF,
  COMPOSE_PROJECT,
  COMPOSE_SERVICE,
  ROUTER_SERVICE,
} from './labels.ts';

/** A container as a listing shows it. `project` and `service` are empty for one that isn't Compose's. */
export interface ServiceContainer {
  id: string;
  name: string;
  project: string;
  service: string;
  state: ContainerState;
  health?: Health;
  exitCode?: number;
  publishedPorts: { port: number; protocol: string }[];
}

interface RawSummary {
  Id: string;
  Names: string[];
  Labels: Record<string, string> | null;
  State: string;
  /** A listing has the health and the exit code only in this text: `Up 2 minutes (healthy)`, `Exited (1) …`. */
  Status: string;
  Ports: { PublicPort?: number; Type: string }[] | null;
}

type ListOptions = Pick<ApiOptions, 'signal' | 'timeoutMs'>;

const REMOVAL_TRIES = 50;
const REMOVAL_RETRY_MS = 200;

/** The containers that match Docker's filters, in any state. */
export async function listContainers(
  engine: Engine,
  filters: Record<string, readonly string[]>,
  { signal, timeoutMs }: ListOptions = {},
): Promise<ServiceContainer[]> {
  const query = { all: true, ...filtered(filters) };
  const found = await api<RawSummary[]>(engine, 'GET /containers/json', { query, signal, timeoutMs });
  return (found ?? []).map(parseSummary);
}

/** The service containers of one Compose project, or of all, in any state. */
export async function listServiceContainers(
  engine: Engine,
  project?: string,
  options: ListOptions = {},
): Promise<ServiceContainer[]> {
  const containers = (await listContainers(engine, servicesOf(project), options)).filter(isUsers);
  // Docker's listing can't tell failed probes from a recent pause, and Podman's has no health.
  const isUnclear = ({ state, health }: ServiceContainer) =>
    isPodman(engine) ? state === 'running' : health === 'unhealthy';
  for (const container of containers.filter(isUnclear))
    container.health = (await inspectContainers(engine, [container.id], options))[0]?.health;
  return containers;
}

export async function inspectServiceContainers(
  engine: Engine,
  project: string,
  { signal }: Operation,
): Promise<ContainerDetails[]> {
  const ids = (await listContainers(engine, servicesOf(project), { signal }))
    .filter(isUsers)
    .map(({ id }) => id);
  return inspectContainers(engine, ids, { signal });
}

/** The files that each Compose project's running containers were created from, by the project's name. */
export async function runningProjects(engine: Engine, { signal }: Operation): Promise<Map<string, string[]>> {
  const query = filtered(servicesOf(undefined));
  const projects = new Map<string, string[]>();
  const running = await api<RawSummary[]>(engine, 'GET /containers/json', { query, signal });
  for (const { Labels } of running ?? []) {
    const name = Labels?.[COMPOSE_PROJECT] ?? '';
    const files = Labels?.[COMPOSE_FILES]?.split(',').filter((file) => file.startsWith('/')) ?? [];
    projects.set(name, [...new Set([...(projects.get(name) ?? []), ...files])]);
  }
  return projects;
}

function isUsers({ service }: ServiceContainer): boolean {
  return service !== ROUTER_SERVICE;
}

function servicesOf(project: string | undefined): { label: string[] } {
  return { label: [project ? `${COMPOSE_PROJECT}=${project}` : COMPOSE_PROJECT, `${COMPOSE_ONE_OFF}=False`] };
}

function parseSummary({ Id, Names, Labels, State, Status, Ports }: RawSummary): ServiceContainer {
  const exitCode = /^(?:Exited|Restarting) \((\d+)\)/.exec(Status)?.[1];
  return {
    id: Id,
    // A link adds a name of the form `/client/alias`.
    name: Names.find((name) => name.lastIndexOf('/') === 0)?.slice(1) ?? Id,
    project: Labels?.[COMPOSE_PROJECT] ?? '',
    service: Labels?.[COMPOSE_SERVICE] ?? '',
    state: parseState(State),
    health: /\((?:health: )?(starting|healthy|unhealthy)\)/.exec(Status)?.[1] as Health | undefined,
    exitCode: exitCode === undefined ? undefined : Number(exitCode),
    publishedPorts: (Ports ?? []).flatMap(({ PublicPort: port, Type: protocol }) =>
      port ? [{ port, protocol }] : [],
    ),
  };
}

export async function startContainer(engine: Engine, id: string, action: 'start' | 'restart'): Promise<void> {
  await api(engine, `POST /containers/${id}/${action}`);
}

/** Asks the containers to stop, all at once, and kills those that haven't after `graceSeconds`, or their own grace period. */
export async function stopContainers(
  engine: Engine,
  ids: readonly string[],
  graceSeconds: number | undefined,
  { signal }: Operation,
): Promise<void> {
  const options = {
    query: graceSeconds === undefined ? undefined : { t: graceSeconds },
    allow: [NOT_FOUND],
    signal,
  };
  await Promise.all(ids.map((id) => api(engine, `POST /containers/${id}/stop`, options)));
}

export async function unpauseAll(engine: Engine, project: string, { signal }: Operation): Promise<void> {
  const paused = await listContainers(engine, { ...servicesOf(project), status: ['paused'] }, { signal });
  for (const { id } of paused) await api(engine, `POST /containers/${id}/unpause`, { signal });
}

/** Kills and removes a container, and returns once it is gone. `volumes` also removes its anonymous volumes. */
export async function removeContainer(
  engine: Engine,
  id: string,
  { signal, volumes = false }: Operation & { volumes?: boolean },
): Promise<void> {
  const remove = (allow: number[]) =>
    api(engine, `DELETE /containers/${id}`, { query: { force: true, v: volumes }, allow, signal });
  // A conflict means that the engine is already removing it.
  for (let tries = 0; tries < REMOVAL_TRIES; tries++) {
    await remove([NOT_FOUND, CONFLICT]);
    if ((await inspectContainers(engine, [id], { signal })).length === 0) return;
    await sleep(REMOVAL_RETRY_MS, undefined, { signal });
  }
  await remove([NOT_FOUND]);
}

/** The bytes that each running service container uses, by its name, as `docker stats` counts them. */
export async function memoryByContainer(engine: Engine, { signal }: Operation): Promise<Map<string, number>> {
  type Stats = { memory_stats?: { usage?: number; stats?: Record<string, number> } };
  const options = { query: { stream: false, 'one-shot': true }, allow: [NOT_FOUND, CONFLICT], signal };
  const memory = new Map<string, number>();
  // A container without a cgroup of its own is reported with the whole machine's usage.
  if (!(await hasCgroups(engine, { signal }))) return memory;
  const measure = async ({ id, name }: ServiceContainer) => {
    const { usage = 0, stats } =
      (await api<Stats>(engine, `GET /containers/${id}/stats`, options))?.memory_stats ?? {};
    // The page cache has one name in cgroup v1 and another in v2. Without a memory controller there is no usage.
    const bytes = usage - (stats?.total_inactive_file ?? stats?.inactive_file ?? 0);
    if (bytes > 0) memory.set(name, bytes);
  };
  const running = await listContainers(engine, { ...servicesOf(undefined), status: ['running'] }, { signal });
  await Promise.all(running.map(measure));
  return memory;
}

/** The size of a file in a container, which may be paused or stopped. Undefined if there is none. */
export async function fileSizeIn(
  engine: Engine,
  id: string,
  path: string,
  { signal }: Operation,
): Promise<number | undefined> {
  const options = { query: { path }, signal, allow: [NOT_FOUND] };
  const response = await apiStream(engine, `HEAD /containers/${id}/archive`, options);
  const stat = response?.resume().headers['x-docker-container-path-stat'];
  return stat
    ? (JSON.parse(Buffer.from(String(stat), 'base64').toString()) as { size: number }).size
    : undefined;
}
