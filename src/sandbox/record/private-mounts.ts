// A sandbox's own copies of the files and folders outside it that its services mount writable.
import { join } from 'node:path';
import { isInside } from '../../system/files.ts';
import { followLinks } from '../../system/links.ts';
import { readState, writeState } from '../../system/state-file.ts';
import { statePath } from './sandbox.ts';

const FORMAT_VERSION = 1;

export interface PrivateMount {
  /** The path that the Compose file names, with its symlinks resolved. */
  original: string;
  /** What the sandbox mounts instead. */
  path: string;
  /** The sandbox kept its data in `original` before it had private mounts, and that data has yet to be copied. */
  inherits?: boolean;
}

/** It mirrors the original's whole path, so that mounts which lie inside each other still do. */
export function privatePath(id: string, original: string): string {
  return join(statePath(id, 'mounts'), original);
}

/** A service that mounts a private folder can replace what is in it with a symlink, which Docker would follow for another mount. */
export function leavesPrivateMounts(id: string, path: string): boolean {
  const root = statePath(id, 'mounts');
  return isInside(root, path) && followLinks(root, path).leaves;
}

/** All that were ever made, as one that the Compose file no longer names may still hold data. */
export function privateMountsOf(id: string): PrivateMount[] {
  return readPrivateMounts(id) ?? [];
}

/** Undefined for a sandbox whose stack was last prepared by a release without private mounts. */
export function readPrivateMounts(id: string): PrivateMount[] | undefined {
  type Stored = { mounts: Omit<PrivateMount, 'path'>[] };
  const { mounts } = readState<Stored>(fileOf(id), FORMAT_VERSION) ?? {};
  return mounts?.map((mount) => ({ ...mount, path: privatePath(id, mount.original) }));
}

export function savePrivateMounts(id: string, mounts: readonly PrivateMount[]): void {
  const stored = mounts.map(({ original, inherits }) => ({ original, inherits }));
  writeState(fileOf(id), FORMAT_VERSION, { mounts: stored });
}

function fileOf(id: string): string {
  return statePath(id, 'private-mounts.json');
}
