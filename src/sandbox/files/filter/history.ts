// The originals of the files that were rewritten. One JSON file a path, since several git commands may run at once.
import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { listFolder, writeAtomic } from '../../../system/files.ts';
import type { Version } from './undo.ts';

/** More than one, as git also runs the filter for a diff or an archive, whose result never reaches the file. */
const MAX_VERSIONS = 8;

export interface History {
  /** Newest first. */
  of: (path: string) => Version[];
  all: () => { path: string; versions: Version[] }[];
  add: (path: string, version: Version) => void;
}

export function historyIn(folder: string): History {
  const nameOf = (path: string) => `${createHash('sha256').update(path).digest('hex').slice(0, 32)}.json`;
  const read = (name: string) => {
    // Most files have none, and an exception for each is slow.
    const file = join(folder, name);
    const text = existsSync(file) && readFileSync(file, 'utf8');
    return text ? [JSON.parse(text) as ReturnType<History['all']>[number]] : [];
  };
  const of = (path: string) => read(nameOf(path))[0]?.versions ?? [];
  return {
    of,
    all: () => listFolder(folder).flatMap((name) => (name.endsWith('.json') ? read(name) : [])),
    add(path, version) {
      const [earlier, json] = [of(path), JSON.stringify(version)];
      if (JSON.stringify(earlier[0]) === json) return;
      const versions = [version, ...earlier.filter((other) => JSON.stringify(other) !== json)];
      writeAtomic(
        join(folder, nameOf(path)),
        JSON.stringify({ path, versions: versions.slice(0, MAX_VERSIONS) }),
      );
    },
  };
}
