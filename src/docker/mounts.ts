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

/** The host paths that a container mounts. Docker Desktop reports them below a folder of its own. */
export function bindSources({ mounts }: { mounts: readonly Mount[] }): string[] {
  return mounts
    .filter(({ type }) => type === 'bind')
    .map(({ source }) => source.replace(/^\/host_mnt(?=\/)/, ''));
}

/** The flag's value is a line of CSV, and a path may hold a comma or a quote. */
export function mountFlag({ source, target, writable }: BindMount): string {
  const fields = ['type=bind', `source=${source}`, `target=${target}`, ...(writable ? [] : ['readonly'])];
  return `--mount=${fields.map((field) => `"${field.replaceAll('"', '""')}"`).join(',')}`;
}
