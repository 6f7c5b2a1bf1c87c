import type { VolumePair } from '../../docker/copy/plan.ts';
import type { Engine } from '../../docker/engine.ts';
import { COMPOSE_PROJECT, COMPOSE_VOLUME } from '../../docker/labels.ts';
import { bindSources, hostPath } from '../../docker/mounts.ts';
import { listResources } from '../../docker/resources.ts';
import { inspectVolumes, isAnonymous, keepsDataElsewhere, type VolumeDetails } from '../../docker/volumes.ts';
import { holdsDependencies } from '../../project/dependencies.ts';
import { isInside, realPath } from '../../system/files.ts';
import type { Operation } from '../../system/operation.ts';
import { type ContainerMounts, knownMounts } from '../record/mounts.ts';
import { privatePath } from '../record/private-mounts.ts';
import { engineOf, isOwnName, type Sandbox } from '../record/sandbox.ts';
import { trustedSettingsOf } from '../record/settings.ts';
import { pairOf } from './database-files.ts';
import { type FolderScope, findHostData, type HostData, NO_HOST_DATA } from './find-folders.ts';
import type { DataVolume } from './snapshot.ts';

interface VolumeScope {
  engine: Engine;
  /** The Compose project. */
  project: string;
  containers: readonly ContainerMounts[];
  /** The `dependencies` setting. */
  dependencies: readonly string[];
  /** Absent when the engine's folders are on another machine. */
  host?: FolderScope;
  /** Volumes that count as its own though they have no label: a main checkout's external ones. */
  declared?: DataVolume[];
  /** Which of the volumes with its label are its own. Default: all. */
  owns?: (volume: string) => boolean;
}

export interface VolumeLayout {
  /** Its volumes, folders of data and database files. */
  volumes: DataVolume[];
  /** The keys of those that hold installed packages instead. */
  dependencies: string[];
  /** The other places that it writes to, described for a person. */
  notCovered: string[];
  /** The paths among those that seem to hold data. */
  uncopyable: string[];
  images: string[];
}

/** A sandbox's data, including that of containers which `down` removed. */
export async function findSandboxVolumes(sandbox: Sandbox, operation: Operation): Promise<VolumeLayout> {
  const { present, removed } = await knownMounts(sandbox, operation);
  const active = removed.filter(({ service }) => sandbox.services.some(({ name }) => name === service));
  const ownsOutside = (path: string) => isInside(realPath(privatePath(sandbox.id, '/')), path);
  const scope = {
    engine: engineOf(sandbox),
    project: sandbox.id,
    containers: [...present, ...active],
    dependencies: (await trustedSettingsOf(sandbox)).dependencies,
    host: sandbox.remoteHost ? undefined : { checkout: sandbox, ownsOutside },
    // A Compose call that skipped the overlay puts the sandbox's label on a fixed name that others use too.
    owns: (volume: string) => isOwnName(volume, sandbox),
  };
  return findVolumes(scope, operation);
}

export async function findVolumes(scope: VolumeScope, operation: Operation): Promise<VolumeLayout> {
  const { engine, project, containers, dependencies, host, declared = [], owns = () => true } = scope;
  const labelled = await listResources(engine, 'volume', { [COMPOSE_PROJECT]: project }, operation);
  const mounts = containers.flatMap((container) => container.mounts);
  const names = [...labelled, ...[...mounts, ...declared].flatMap(({ volume }) => volume ?? [])];
  const existing = await inspectVolumes(engine, names, operation);
  const own = existing.filter(({ name }) => labelled.includes(name) && owns(name)).flatMap(namedByLabel);
  const written = [
    ...bindSources({ mounts: mounts.filter(({ writable }) => writable) }),
    ...existing.flatMap(({ options }) => (options.device?.startsWith('/') ? [options.device] : [])),
  ];
  const hostData = host && (await findHostData(host, written));
  return layoutOf(containers, [...declared, ...own], existing, { hostData, dependencies });
}

/** `existing` has every mounted or named volume that exists, and `named` says which are the stack's own. */
export function layoutOf(
  containers: readonly ContainerMounts[],
  named: readonly DataVolume[],
  existing: readonly VolumeDetails[],
  {
    hostData = NO_HOST_DATA,
    dependencies = [],
  }: { hostData?: HostData; dependencies?: readonly string[] } = {},
): VolumeLayout {
  const mounts = containers
    .flatMap(({ name, mounts }) => mounts.map((mount) => ({ ...mount, key: `${name}:${mount.target}` })))
    .map((mount) => ({
      ...mount,
      volume: mount.volume ?? hostData.folders.get(hostPath(mount.source)) ?? '',
    }))
    .sort(byKey);
  const folders = [...hostData.folders.values()];
  const copyable = [
    ...existing
      .filter((volume) => !keepsDataElsewhere(volume) || hostData.folders.has(volume.options.device ?? ''))
      .map(({ name }) => name),
    ...folders.filter((folder) => !folders.some((outer) => outer !== folder && isInside(outer, folder))),
  ];
  const unnamed = mounts.filter(
    ({ volume, writable }) => isAnonymous(volume) || (writable && folders.includes(volume)),
  );
  const own = [...named, ...unnamed]
    .map(({ key, volume }) => ({ key, volume }))
    .filter(({ volume }) => copyable.includes(volume))
    // With `volumes_from`, one volume has several paths.
    .filter(
      (one, index, all) =>
        all.findIndex(({ key, volume }) => key === one.key || volume === one.volume) === index,
    )
    .sort(byKey);
  const isDependency = ({ volume }: DataVolume) =>
    mounts.some((mount) => mount.volume === volume && holdsDependencies(mount.target, dependencies));

  const notCovered = mounts.flatMap(({ key, type, volume, source, writable }) => {
    const isOwn =
      isAnonymous(volume) || folders.includes(volume) || own.some((other) => other.volume === volume);
    if (!writable || isOwn || hostData.databases.some((file) => file.volume === hostPath(source))) return [];
    if (type === 'volume') return [`${key} (shared volume ${volume})`];
    return type === 'bind' && !source.endsWith('.sock') ? [`${key} (bind mount of ${source})`] : [];
  });
  return {
    volumes: [...own.filter((volume) => !isDependency(volume)), ...hostData.databases],
    dependencies: own.filter(isDependency).map(({ key }) => key),
    notCovered,
    uncopyable: hostData.uncopyable,
    images: containers.flatMap(({ image }) => image || []),
  };
}

function namedByLabel({ name: volume, labels }: VolumeDetails): DataVolume[] {
  const key = labels[COMPOSE_VOLUME];
  return key && !isAnonymous(volume) ? [{ key, volume }] : [];
}

interface Match {
  pairs: (VolumePair & { key: string })[];
  onlyInSource: string[];
  onlyInSandbox: string[];
}

export function matchVolumes(source: readonly DataVolume[], sandbox: readonly DataVolume[]): Match {
  const absentFrom = (others: readonly DataVolume[]) => (key: string) =>
    !others.some((other) => other.key === key);
  return {
    pairs: source.flatMap(({ key, volume: from }) =>
      sandbox.filter((own) => own.key === key).map(({ volume: to }) => pairOf(key, from, to)),
    ),
    onlyInSource: source.map(({ key }) => key).filter(absentFrom(sandbox)),
    onlyInSandbox: sandbox.map(({ key }) => key).filter(absentFrom(source)),
  };
}

function byKey(a: { key: string }, b: { key: string }): number {
  return a.key < b.key ? -1 : 1;
}
