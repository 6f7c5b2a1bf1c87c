import type { Operation } from '../system/operation.ts';
import { lines } from '../system/text.ts';
import { type ContainerDetails, inspectContainers } from './containers.ts';
import { docker, dockerFailure, type Engine, tryDocker } from './engine.ts';

/** The parts of `docker volume inspect` that we read. */
export interface VolumeDetails {
  Name: string;
  Labels: Record<string, string> | null;
  Options: Record<string, string> | null;
}

/** Volumes that don't exist are left out. */
export async function inspectVolumes(
  engine: Engine,
  names: readonly string[],
  { signal }: Operation = {},
): Promise<VolumeDetails[]> {
  if (names.length === 0) return [];
  const result = await tryDocker(engine, ['volume', 'inspect', '--', ...new Set(names)], { signal });
  if (result.status !== 0 && !/no such volume/i.test(result.stderr))
    throw dockerFailure('docker volume inspect', result);
  return JSON.parse(result.stdout) as VolumeDetails[];
}

/** The containers that mount any of the volumes, whoever made them and in whatever state. */
export async function containersUsing(
  engine: Engine,
  volumes: readonly string[],
  { signal }: Operation = {},
): Promise<ContainerDetails[]> {
  if (volumes.length === 0) return [];
  const filters = volumes.map((volume) => `--filter=volume=${volume}`);
  const ids = await docker(engine, ['ps', '--all', '--quiet', ...filters], { signal });
  return inspectContainers(engine, lines(ids), { signal });
}

export function isAnonymous(name: string): boolean {
  return /^[0-9a-f]{64}$/.test(name);
}

/** Whether the volume is only a name for a host's folder, a disk or a network share, which others may use too. */
export function keepsDataElsewhere({ Options }: VolumeDetails): boolean {
  return Boolean(Options?.device) && Options?.type !== 'tmpfs';
}
