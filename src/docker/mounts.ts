import { isInside } from '../system/files.ts';

export interface Mount {
  /** `volume`, `bind`, `tmpfs` or another of Docker's types. */
  type: string;
  /** The volume's name, if it is one. */
  volume?: string;
  source: string;
  target: string;
  writable: boolean;
}

export type BindMount = Pick<Mount, 'source' | 'target'> & { writable?: boolean };

/** A mount as the engine reports it. */
export interface RawMount {
  Type: string;
  Name?: string;
  Source: string;
  Destination: string;
  RW: boolean;
}

export function parseMount({ Type, Name, Source, Destination, RW }: RawMount): Mount {
  return { type: Type, volume: Name || undefined, source: Source, target: Destination, writable: RW };
}

/** The host paths that a container mounts. */
export function bindSources({ mounts }: { mounts: readonly Mount[] }): string[] {
  return mounts.filter(({ type }) => type === 'bind').map(({ source }) => hostPath(source));
}

/** Docker Desktop reports a bind mount's source below a folder of its own. */
export function hostPath(source: string): string {
  return source.replace(/^\/host_mnt(?=\/)/, '');
}

/** Where a volume's name is expected, an absolute path stands for a folder of the host, as in `docker run -v`. */
export function isHostFolder(volume: string): boolean {
  return volume.startsWith('/');
}

/** Whether this mounts the volume, or the host's folder or a part of it. */
export function isMountOf({ type, volume, source }: Mount, wanted: string): boolean {
  return isHostFolder(wanted) ? type === 'bind' && isInside(wanted, hostPath(source)) : volume === wanted;
}

/** The flag's value is a line of CSV, and a path may hold a comma or a quote. */
export function mountFlag({ source, target, writable }: BindMount): string {
  const fields = ['type=bind', `source=${source}`, `target=${target}`, ...(writable ? [] : ['readonly'])];
  return `--mount=${fields.map((field) => `"${field.replaceAll('"', '""')}"`).join(',')}`;
}
