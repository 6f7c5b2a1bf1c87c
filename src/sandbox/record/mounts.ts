// What a stack's containers mount. It is stored, so that it is still known after their removal.
import { inspectServiceContainers } from '../../docker/containers.ts';
import type { Engine } from '../../docker/engine.ts';
import { type Mount, parseMount, type RawMount } from '../../docker/mounts.ts';
import { isAnonymous } from '../../docker/volumes.ts';
import type { Operation } from '../../system/operation.ts';
import { readState, writeState } from '../../system/state-file.ts';
import { engineOf, type Sandbox, statePath } from './sandbox.ts';

const FORMAT_VERSION = 2;

export interface ContainerMounts {
  service: string;
  /** Its service, with a number for any replica but the first: `db`, `db#2`. */
  name: string;
  /** The image's id. */
  image: string;
  mounts: Mount[];
}

export interface KnownMounts {
  present: ContainerMounts[];
  /** Those of containers that are gone. */
  removed: ContainerMounts[];
}

export async function knownMounts(sandbox: Sandbox, operation: Operation): Promise<KnownMounts> {
  const present = await listMounts(engineOf(sandbox), sandbox.id, operation);
  const isRemoved = ({ name }: ContainerMounts) => !present.some((other) => other.name === name);
  return { present, removed: storedMounts(sandbox).filter(isRemoved) };
}

/** Call it before removing containers. Only its container says where an anonymous volume belongs. */
export async function rememberMounts(sandbox: Sandbox, operation: Operation): Promise<ContainerMounts[]> {
  const { present, removed } = await knownMounts(sandbox, operation);
  return store(sandbox, [...present, ...removed]);
}

/** Like `rememberMounts`, for containers that stay. A plain `docker compose down -v` must still drop their anonymous volumes. */
export function rememberNamedMounts(sandbox: Sandbox, { present, removed }: KnownMounts): void {
  const named = present.map((container) => ({
    ...container,
    mounts: container.mounts.filter(({ volume = '' }) => !isAnonymous(volume)),
  }));
  const ofOtherServices = removed.filter(
    ({ service }) => !present.some((other) => other.service === service),
  );
  store(sandbox, [...named, ...ofOtherServices]);
}

/** Version 1 stored the mounts in the engine's own format. */
export function storedMounts(sandbox: Sandbox): ContainerMounts[] {
  type Stored = Omit<ContainerMounts, 'mounts'> & { mounts: (Mount | RawMount)[] };
  return (readState<{ mounters: Stored[] }>(fileOf(sandbox), FORMAT_VERSION)?.mounters ?? []).map(
    (stored) => ({
      ...stored,
      mounts: stored.mounts.map((mount) => ('target' in mount ? mount : parseMount(mount))),
    }),
  );
}

export async function listMounts(
  engine: Engine,
  project: string,
  operation: Operation,
): Promise<ContainerMounts[]> {
  const containers = await inspectServiceContainers(engine, project, operation);
  return containers
    .filter(({ isPlaceholder }) => !isPlaceholder)
    .map(({ service, replica, image, mounts }) => ({
      service,
      name: replica === 1 ? service : `${service}#${replica}`,
      image,
      mounts,
    }));
}

export function replicaOf({ name }: ContainerMounts): number {
  return Number(name.split('#')[1] ?? 1);
}

function store(sandbox: Sandbox, mounters: ContainerMounts[]): ContainerMounts[] {
  writeState(fileOf(sandbox), FORMAT_VERSION, { mounters });
  return mounters;
}

function fileOf({ id }: Sandbox): string {
  return statePath(id, 'mounts.json');
}
