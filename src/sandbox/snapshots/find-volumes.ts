import { inspectServiceContainers } from '../../docker/containers.ts';
import type { Engine } from '../../docker/engine.ts';
import { COMPOSE_PROJECT } from '../../docker/labels.ts';
import { type Mount, parseMount, type RawMount } from '../../docker/mounts.ts';
import { listResources } from '../../docker/resources.ts';
import { inspectVolumes } from '../../docker/volumes.ts';
import type { Operation } from '../../system/operation.ts';
import { readState, writeState } from '../../system/state-file.ts';
import { engineOf, isOwnName, type Sandbox, statePath } from '../record/sandbox.ts';
import { type ContainerMounts, layoutOf, mountsOf, namedByLabel, type VolumeLayout } from './layout.ts';
import type { DataVolume } from './snapshot.ts';

const FORMAT_VERSION = 2;

interface VolumeScope {
  engine: Engine;
  /** The Compose project. */
  project: string;
  /** Volumes that count as its own though they have no label: a main checkout's external ones. */
  declared?: DataVolume[];
  /** Which of the volumes with its label are its own. Default: all. */
  owns?: (volume: string) => boolean;
}

/** A sandbox's volumes, including anonymous ones whose containers `down` removed. */
export async function findSourceVolumes(sandbox: Sandbox, operation: Operation): Promise<VolumeLayout> {
  return findVolumes(scopeOf(sandbox), operation, await rememberMounts(sandbox, operation));
}

/** The volumes that a sandbox will start on. An anonymous one without its container is never used again. */
export function findTargetVolumes(sandbox: Sandbox, operation: Operation): Promise<VolumeLayout> {
  return findVolumes(scopeOf(sandbox), operation);
}

export async function findVolumes(
  scope: VolumeScope,
  operation: Operation,
  remembered?: ContainerMounts[],
): Promise<VolumeLayout> {
  const { engine, project, declared = [], owns = () => true } = scope;
  const labelled = await listResources(engine, 'volume', { [COMPOSE_PROJECT]: project }, operation);
  const containers = remembered ?? (await listMounts(scope, operation));
  const mounted = containers.flatMap(({ mounts }) => mounts.flatMap(({ volume }) => volume ?? []));
  const names = [...labelled, ...mounted, ...declared.map(({ volume }) => volume)];
  const existing = await inspectVolumes(engine, names, operation);
  const own = existing.filter(({ name }) => labelled.includes(name) && owns(name)).flatMap(namedByLabel);
  return layoutOf(containers, [...declared, ...own], existing);
}

/** Only its container says where an anonymous volume belongs, so `down` records that first. */
export async function rememberMounts(sandbox: Sandbox, operation: Operation): Promise<ContainerMounts[]> {
  const file = statePath(sandbox.id, 'mounts.json');
  const present = await listMounts(scopeOf(sandbox), operation);
  const earlier = readMounts(file);
  const stillCounts = ({ service }: ContainerMounts) =>
    sandbox.services.some(({ name }) => name === service) &&
    !present.some((other) => other.service === service);
  const mounters = [...present, ...earlier.filter(stillCounts)];
  writeState(file, FORMAT_VERSION, { mounters });
  return mounters;
}

/** Version 1 stored the mounts in the engine's own format. */
function readMounts(file: string): ContainerMounts[] {
  type Stored = Omit<ContainerMounts, 'mounts'> & { mounts: (Mount | RawMount)[] };
  return (readState<{ mounters: Stored[] }>(file, FORMAT_VERSION)?.mounters ?? []).map((stored) => ({
    ...stored,
    mounts: stored.mounts.map((mount) => ('target' in mount ? mount : parseMount(mount))),
  }));
}

async function listMounts(
  { engine, project }: VolumeScope,
  operation: Operation,
): Promise<ContainerMounts[]> {
  return (await inspectServiceContainers(engine, project, operation)).map(mountsOf);
}

function scopeOf(sandbox: Sandbox): VolumeScope {
  // A Compose call that skipped the overlay puts the sandbox's label on a fixed name that others use too.
  return { engine: engineOf(sandbox), project: sandbox.id, owns: (volume) => isOwnName(volume, sandbox) };
}
