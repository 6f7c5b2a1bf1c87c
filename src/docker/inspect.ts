// One container in full: the engine's format, and our own.
import type { Operation } from '../system/operation.ts';
import { apiFind } from './api.ts';
import type { Engine } from './engine.ts';
import { COMPOSE_NUMBER, COMPOSE_SERVICE, PLACEHOLDER } from './labels.ts';
import { type Mount, parseMount, type RawMount } from './mounts.ts';

export type ContainerState = 'created' | 'running' | 'paused' | 'restarting' | 'removing' | 'exited' | 'dead';
export type Health = 'starting' | 'healthy' | 'unhealthy';

export interface ContainerDetails {
  id: string;
  name: string;
  /** The image's id. */
  image: string;
  /** Empty for a container that isn't Compose's. */
  service: string;
  /** Its number within the service, from 1. */
  replica: number;
  state: ContainerState;
  exitCode: number;
  startedAt: string;
  /** How often the engine has restarted it, by its restart policy. */
  restartCount?: number;
  health?: Health;
  /** From its image or its Compose file. */
  healthCheck?: { command: string[]; intervalMs: number; timeoutMs?: number; lastOutput?: string };
  /** The TCP ports that it exposes or publishes. */
  exposedPorts: number[];
  mounts: Mount[];
  /** The names of its networks. */
  networks?: string[];
  /** The names by which other containers find it. */
  aliases?: string[];
  tty?: boolean;
  /** A failed `up` may leave one of `createPredecessor`'s. */
  isPlaceholder?: boolean;
}

interface RawContainer {
  Id: string;
  Name: string;
  Image: string;
  RestartCount: number;
  State: {
    Status: string;
    ExitCode: number;
    StartedAt: string;
    Health?: { Status: Health; FailingStreak: number; Log?: { Output: string }[] | null };
  };
  Config: {
    Tty: boolean;
    Labels: Record<string, string> | null;
    ExposedPorts?: Record<string, unknown> | null;
    Healthcheck?: { Test?: string[]; Interval?: number; Timeout?: number; Retries?: number };
    Shell?: string[];
  };
  Mounts: RawMount[];
  NetworkSettings?: { Networks?: Record<string, { Aliases?: string[] | null }> | null };
}

const PODMAN_STATES: Record<string, ContainerState> = {
  initialized: 'created',
  stopping: 'running',
  stopped: 'exited',
};
const DEFAULT_RETRIES = 3;
const DEFAULT_INTERVAL_MS = 30_000;

/** Containers that are gone are left out. */
export async function inspectContainers(
  engine: Engine,
  ids: readonly string[],
  { signal }: Operation = {},
): Promise<ContainerDetails[]> {
  const found: ContainerDetails[] = [];
  // One at a time, because parallel requests to a remote engine would each open an ssh connection.
  for (const id of ids) {
    const raw = await apiFind<RawContainer>(engine, `/containers/${id}/json`, { signal });
    if (raw) found.push(parseContainer(raw));
  }
  return found;
}

function parseContainer({
  Id,
  Name,
  Image,
  RestartCount,
  State,
  Config,
  Mounts,
  NetworkSettings,
}: RawContainer): ContainerDetails {
  const { Status: health, FailingStreak = 0, Log } = State.Health ?? {};
  const [kind, ...words] = Config.Healthcheck?.Test ?? [];
  const healthCheck = {
    command: kind === 'CMD' ? words : [...(Config.Shell ?? ['/bin/sh', '-c']), ...words],
    intervalMs: (Config.Healthcheck?.Interval ?? 0) / 1e6 || DEFAULT_INTERVAL_MS,
    timeoutMs: (Config.Healthcheck?.Timeout ?? 0) / 1e6 || undefined,
    lastOutput: Log?.at(-1)?.Output,
  };
  return {
    id: Id,
    name: Name.replace(/^\//, ''),
    image: Image,
    service: Config.Labels?.[COMPOSE_SERVICE] ?? '',
    replica: Number(Config.Labels?.[COMPOSE_NUMBER] ?? 1),
    state: parseState(State.Status),
    exitCode: State.ExitCode,
    startedAt: State.StartedAt,
    restartCount: RestartCount,
    // Docker also calls a container unhealthy from a pause until its next probe, though too few have failed.
    health:
      health === 'unhealthy' && FailingStreak < (Config.Healthcheck?.Retries || DEFAULT_RETRIES)
        ? undefined
        : health,
    healthCheck: kind === 'CMD' || kind === 'CMD-SHELL' ? healthCheck : undefined,
    exposedPorts: [...new Set(Object.keys(Config.ExposedPorts ?? {}).flatMap(tcpPortsIn))],
    mounts: Mounts.map(parseMount),
    networks: Object.keys(NetworkSettings?.Networks ?? {}),
    aliases: Object.values(NetworkSettings?.Networks ?? {}).flatMap(({ Aliases }) => Aliases ?? []),
    tty: Config.Tty,
    isPlaceholder: Config.Labels?.[PLACEHOLDER] !== undefined,
  };
}

export function parseState(state: string): ContainerState {
  return PODMAN_STATES[state] ?? (state as ContainerState);
}

/** Compose 2.26 passes `expose` on as it was written: perhaps a range, perhaps with no protocol. */
function tcpPortsIn(exposed: string): number[] {
  const [, first, last = first] = /^(\d+)(?:-(\d+))?(?:\/tcp)?$/.exec(exposed) ?? [];
  if (!first) return [];
  return Array.from({ length: Number(last) - Number(first) + 1 }, (_, offset) => Number(first) + offset);
}
