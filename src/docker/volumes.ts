import type { Operation } from '../system/operation.ts';
import { api, apiFind } from './api.ts';
import type { Engine } from './engine.ts';
import { type ContainerDetails, inspectContainers } from './inspect.ts';
import { type BindMount, hostPath, isMountOf, parseMount, type RawMount } from './mounts.ts';

export interface VolumeDetails {
  name: string;
  labels: Record<string, string>;
  /** The driver's options. */
  options: Record<string, string>;
}

/** Volumes that don't exist are left out. */
export async function inspectVolumes(
  engine: Engine,
  names: readonly string[],
  { signal }: Operation = {},
): Promise<VolumeDetails[]> {
  type RawVolume = Record<'Labels' | 'Options', Record<string, string> | null>;
  const found: VolumeDetails[] = [];
  for (const name of new Set(names)) {
    const raw = await apiFind<RawVolume>(engine, `/volumes/${encodeURIComponent(name)}`, { signal });
    if (raw) found.push({ name, labels: raw.Labels ?? {}, options: raw.Options ?? {} });
  }
  return found;
}

/** Does nothing if the volume exists. */
export async function createVolume(engine: Engine, name: string, { signal }: Operation): Promise<void> {
  await api(engine, 'POST /volumes/create', { body: { Name: name }, signal });
}

/** The containers that mount any of the volumes or host folders, whoever made them and in whatever state. */
export async function containersUsing(
  engine: Engine,
  volumes: readonly string[],
  { signal }: Operation = {},
): Promise<ContainerDetails[]> {
  type Summary = { Id: string; Mounts: RawMount[] | null };
  const all = await api<Summary[]>(engine, 'GET /containers/json', { query: { all: true }, signal });
  const isWanted = (mount: RawMount) => volumes.some((volume) => isMountOf(parseMount(mount), volume));
  const ids = (all ?? []).filter(({ Mounts }) => Mounts?.some(isWanted)).map(({ Id }) => Id);
  return inspectContainers(engine, ids, { signal });
}

/** The host's paths that the engine resolves when it starts the container, also for a volume that is bound to one. */
export async function hostMountsOf(
  engine: Engine,
  { mounts }: ContainerDetails,
  operation: Operation = {},
): Promise<BindMount[]> {
  const names = mounts.flatMap(({ volume }) => (volume && !isAnonymous(volume) ? volume : []));
  const volumes = await inspectVolumes(engine, names, operation);
  return mounts.flatMap(({ type, volume, source, target, writable }) => {
    const path = type === 'bind' ? source : volumes.find(({ name }) => name === volume)?.options.device;
    return path?.startsWith('/') ? { source: hostPath(path), target, writable } : [];
  });
}

export function isAnonymous(name: string): boolean {
  return /^[0-9a-f]{64}$/.test(name);
}

/** Whether the volume is only a name for a host's folder, a disk or a network share, which others may use too. */
export function keepsDataElsewhere({ options }: VolumeDetails): boolean {
  return Boolean(options.device) && options.type !== 'tmpfs';
}
