import type { Operation } from '../system/operation.ts';
import type { RunOptions } from '../system/process.ts';
import { lines } from '../system/text.ts';
import { docker, dockerFailure, type Engine, tryDocker } from './engine.ts';
import { COMPOSE_ONE_OFF, COMPOSE_PROJECT, COMPOSE_SERVICE } from './labels.ts';

export type ContainerState = 'created' | 'running' | 'paused' | 'restarting' | 'removing' | 'exited' | 'dead';
export type Health = 'starting' | 'healthy' | 'unhealthy';

/** A container of a Compose service, as one `docker ps` shows it. */
export interface ServiceContainer {
  id: string;
  name: string;
  project: string;
  service: string;
  state: ContainerState;
  health?: Health;
  exitCode?: number;
}

interface HealthRecord {
  Status: Health;
  FailingStreak: number;
  /** Docker's last few probes, oldest first. */
  Log?: { Output: string }[] | null;
}

/** The parts of `docker inspect` that we read. */
export interface ContainerDetails {
  Id: string;
  Name: string;
  Image: string;
  RestartCount: number;
  State: { Status: ContainerState; ExitCode: number; StartedAt: string; Health?: HealthRecord };
  Config: {
    Image: string;
    Labels: Record<string, string>;
    ExposedPorts?: Record<string, unknown> | null;
    Healthcheck?: { Test?: string[]; Timeout?: number };
    Shell?: string[];
  };
  Mounts: { Type: string; Name?: string; Source: string; Destination: string; RW: boolean }[];
}

const PS_FIELDS = [
  '.ID',
  '.Names',
  `.Label "${COMPOSE_PROJECT}"`,
  `.Label "${COMPOSE_SERVICE}"`,
  '.State',
  '.Status',
];

/** The service containers of one Compose project, or of all, dead ones included. */
export async function listServiceContainers(
  engine: Engine,
  project?: string,
  { signal, timeoutMs }: Pick<RunOptions, 'signal' | 'timeoutMs'> = {},
): Promise<ServiceContainer[]> {
  const format = PS_FIELDS.map((field) => `{{${field}}}`).join('\t');
  const output = await docker(engine, [...psOfServices(project), '--format', format], { signal, timeoutMs });
  const containers = lines(output).map(parseRow);
  const suspects = containers.filter(({ health }) => health === 'unhealthy').map(({ id }) => id);
  const cleared = (await inspectContainers(engine, suspects, { signal })).filter((one) => !isUnhealthy(one));
  return containers.map((one) =>
    cleared.some(({ Id }) => Id === one.id) ? { ...one, health: undefined } : one,
  );
}

/** The details of one Compose project's service containers, dead ones included. */
export async function inspectServiceContainers(
  engine: Engine,
  project: string,
  { signal }: Operation,
): Promise<ContainerDetails[]> {
  const ids = await docker(engine, [...psOfServices(project), '--quiet'], { signal });
  return inspectContainers(engine, lines(ids), { signal });
}

function psOfServices(project: string | undefined): string[] {
  const labels = [project ? `${COMPOSE_PROJECT}=${project}` : COMPOSE_PROJECT, `${COMPOSE_ONE_OFF}=False`];
  return ['ps', '--all', '--no-trunc', ...labels.map((label) => `--filter=label=${label}`)];
}

function parseRow(row: string): ServiceContainer {
  const [id = '', names = '', project = '', service = '', state, status = ''] = row.split('\t');
  const exitCode = /^(?:Exited|Restarting) \((\d+)\)/.exec(status)?.[1];
  return {
    id,
    name: names.split(',').find((name) => !name.includes('/')) ?? names,
    project,
    service,
    state: state as ContainerState,
    health: /\((?:health: )?(starting|healthy|unhealthy)\)/.exec(status)?.[1] as Health | undefined,
    exitCode: exitCode === undefined ? undefined : Number(exitCode),
  };
}

/** Containers that are gone are left out. */
export async function inspectContainers(
  engine: Engine,
  ids: readonly string[],
  { signal }: Operation = {},
): Promise<ContainerDetails[]> {
  if (ids.length === 0) return [];
  const result = await tryDocker(engine, ['container', 'inspect', ...ids], { signal });
  if (result.status !== 0 && !/no such/i.test(result.stderr)) throw dockerFailure('docker inspect', result);
  return JSON.parse(result.stdout) as ContainerDetails[];
}

/** Docker also calls a container unhealthy from a pause until its next probe, though none has failed. */
export function isUnhealthy({ State: { Health } }: ContainerDetails): boolean {
  return Health?.Status === 'unhealthy' && Health.FailingStreak > 0;
}

export async function unpauseAll(engine: Engine, project: string, { signal }: Operation): Promise<void> {
  const containers = await listServiceContainers(engine, project, { signal });
  const paused = containers.filter(({ state }) => state === 'paused').map(({ id }) => id);
  if (paused.length > 0) await docker(engine, ['unpause', ...paused], { signal });
}

export async function lastLogLines(engine: Engine, id: string, count: number): Promise<string[]> {
  const log: string[] = [];
  await tryDocker(engine, ['logs', `--tail=${count}`, id], { onLine: (line) => log.push(line) });
  return log;
}
