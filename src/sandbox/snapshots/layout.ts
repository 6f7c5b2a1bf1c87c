// Where a stack keeps its data: pure functions of what Docker reports.
import type { ContainerDetails } from '../../docker/inspect.ts';
import { COMPOSE_VOLUME } from '../../docker/labels.ts';
import { isAnonymous, keepsDataElsewhere, type VolumeDetails } from '../../docker/volumes.ts';
import type { DataVolume } from './snapshot.ts';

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

export interface Match {
  pairs: { key: string; from: string; to: string }[];
  onlyInSource: string[];
  onlyInSandbox: string[];
}

export function mountsOf({ service, replica, image, mounts }: ContainerDetails): ContainerMounts {
  return { service, name: replica === 1 ? service : `${service}#${replica}`, image, mounts };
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

export function namedByLabel({ name: volume, labels }: VolumeDetails): DataVolume[] {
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
