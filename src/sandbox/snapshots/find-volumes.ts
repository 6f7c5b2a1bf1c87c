import { inspectServiceContainers } from '../../docker/containers.ts';
import type { Engine } from '../../docker/engine.ts';
import type { ContainerDetails } from '../../docker/inspect.ts';
import { COMPOSE_PROJECT, COMPOSE_VOLUME } from '../../docker/labels.ts';
import { type Mount, parseMount, type RawMount } from '../../docker/mounts.ts';
import { listResources } from '../../docker/resources.ts';
import { inspectVolumes, isAnonymous, keepsDataElsewhere, type VolumeDetails } from '../../docker/volumes.ts';
import type { Operation } from '../../system/operation.ts';
import { readState, writeState } from '../../system/state-file.ts';
import { engineOf, isOwnName, type Sandbox, statePath } from '../record/sandbox.ts';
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
  return (await inspectServiceContainers(engine, project, operation)).map(
    ({ service, replica, image, mounts }) => ({
      service,
      name: replica === 1 ? service : `${service}#${replica}`,
      image,
      mounts,
    }),
  );
}

function scopeOf(sandbox: Sandbox): VolumeScope {
  // A Compose call that skipped the overlay puts the sandbox's label on a fixed name that others use too.
  return { engine: engineOf(sandbox), project: sandbox.id, owns: (volume) => isOwnName(volume, sandbox) };
}

/** A container's mounts. They are stored, so that they are still known after its removal. */
export interface ContainerMounts {
  service: string;
  /** Its service, with a number for any replica but the first: `db`, `db#2`. */
  name: string;
  image: string;
  mounts: ContainerDetails['mounts'];
}

export interface VolumeLayout {
  volumes: DataVolume[];
  /** The places that it writes to and that aren't its own volumes, described for a person. */
  notCovered: string[];
  images: string[];
}

interface Match {
  pairs: { key: string; from: string; to: string }[];
  onlyInSource: string[];
  onlyInSandbox: string[];
}

/** `existing` has every mounted or named volume that exists, and `named` says which are the stack's own. */
export function layoutOf(
  containers: readonly ContainerMounts[],
  named: readonly DataVolume[],
  existing: readonly VolumeDetails[],
): VolumeLayout {
  const mounts = containers
    .flatMap(({ name, mounts }) => mounts.map((mount) => ({ ...mount, key: `${name}:${mount.target}` })))
    .sort(byKey);
  const anonymous = mounts.flatMap(({ key, volume = '' }) => (isAnonymous(volume) ? [{ key, volume }] : []));
  const copyable = existing.filter((volume) => !keepsDataElsewhere(volume)).map(({ name }) => name);
  const volumes = [...named, ...anonymous]
    .filter(({ volume }) => copyable.includes(volume))
    // With `volumes_from`, one volume has several paths.
    .filter(
      (one, index, all) =>
        all.findIndex(({ key, volume }) => key === one.key || volume === one.volume) === index,
    )
    .sort(byKey);

  const notCovered = mounts.flatMap(({ key, type, volume = '', source, writable }) => {
    if (!writable || isAnonymous(volume) || volumes.some((own) => own.volume === volume)) return [];
    if (type === 'volume') return [`${key} (shared volume ${volume})`];
    return type === 'bind' && !source.endsWith('.sock') ? [`${key} (bind mount of ${source})`] : [];
  });
  return { volumes, notCovered, images: containers.map(({ image }) => image) };
}

function namedByLabel({ name: volume, labels }: VolumeDetails): DataVolume[] {
  const key = labels[COMPOSE_VOLUME];
  return key && !isAnonymous(volume) ? [{ key, volume }] : [];
}

export function matchVolumes(source: readonly DataVolume[], sandbox: readonly DataVolume[]): Match {
  const absentFrom = (others: readonly DataVolume[]) => (key: string) =>
    !others.some((other) => other.key === key);
  return {
    pairs: source.flatMap(({ key, volume: from }) =>
      sandbox.filter((own) => own.key === key).map(({ volume: to }) => ({ key, from, to })),
    ),
    onlyInSource: source.map(({ key }) => key).filter(absentFrom(sandbox)),
    onlyInSandbox: sandbox.map(({ key }) => key).filter(absentFrom(source)),
  };
}

function byKey(a: { key: string }, b: { key: string }): number {
  return a.key < b.key ? -1 : 1;
}
