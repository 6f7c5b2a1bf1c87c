// Database files that lie among a checkout's code, such as SQLite's `db.sqlite3`. Each counts as a volume, whose key
// is its path from the checkout's root, and is copied with its journals.
import { closeSync, lstatSync, openSync, readSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { VolumePair } from '../../docker/copy/plan.ts';
import { isHostFolder } from '../../docker/mounts.ts';
import { ignoredFiles, includedFiles, isIgnored } from '../../git/repository.ts';
import type { Worktree } from '../../git/worktrees.ts';
import { isAlwaysGenerated, isGenerated } from '../../project/dependencies.ts';
import { bestEffort } from '../../system/errors.ts';
import { isFolder, isInside, isRegularFile, makeFolder, realPath } from '../../system/files.ts';
import { DATABASE_ENDINGS, isDatabaseFile } from '../files/data-folders.ts';
import type { Sandbox } from '../record/sandbox.ts';
import type { DataVolume } from './snapshot.ts';

const KEY_START = './';
const IN_CACHE = /(^|\/)\.?cache\//;

/** The ignored database files at or below the `mounted` paths. `searched` tells which ignored folders to look into. */
export async function findDatabaseFiles(
  checkout: Worktree,
  mounted: readonly string[],
  searched: (path: string) => boolean,
): Promise<DataVolume[]> {
  if (mounted.length === 0) return [];
  const full = (path: string) => join(checkout.path, path);
  const isMounted = (path: string) => mounted.some((mount) => isInside(mount, full(path)));
  const entries = (await ignoredFiles(checkout)).filter(
    (entry) =>
      (entry.endsWith('/') || isDatabaseFile(entry)) &&
      !isGenerated(entry) &&
      (isMounted(entry) || mounted.some((mount) => isInside(full(entry), mount))) &&
      searched(full(entry)),
  );
  const patterns = DATABASE_ENDINGS.map((ending) => `*${ending}\n`).join('');
  const files = entries.length > 0 ? await includedFiles(checkout, patterns, entries) : [];
  return files
    .filter((file) => isDatabaseFile(file) && !isAlwaysGenerated(file) && !IN_CACHE.test(file))
    .filter((file) => isMounted(file) && searched(full(file)) && isRegularFile(full(file)))
    .map((file) => ({ key: KEY_START + file, volume: full(file) }));
}

export function isDatabaseKey(key: string): boolean {
  return key.startsWith(KEY_START);
}

/** True for an empty file, and for SQLite's default mode. A write-ahead log holds commits that the file doesn't have. */
export function holdsAllCommits(path: string): boolean {
  const header = Buffer.alloc(SQLITE_WRITE_VERSION + 1);
  const length = bestEffort(() => {
    const file = openSync(path, 'r');
    try {
      return readSync(file, header);
    } finally {
      closeSync(file);
    }
  });
  return length === 0 || (header.includes('SQLite format 3') && header[SQLITE_WRITE_VERSION] === 1);
}

/** The offset of the header's byte that is 2 with a write-ahead log. See https://sqlite.org/fileformat.html. */
const SQLITE_WRITE_VERSION = 18;

/** Makes a place for each database file of `source` that the sandbox lacks, unless git would show it there. */
export async function placeDatabaseFiles(
  sandbox: Sandbox,
  source: readonly DataVolume[],
): Promise<DataVolume[]> {
  const places: DataVolume[] = [];
  for (const { key } of sandbox.remoteHost ? [] : source.filter((volume) => isDatabaseKey(volume.key))) {
    const path = join(sandbox.path, key);
    if (realPath(path) !== path || bestEffort(() => lstatSync(path)) || !(await isIgnored(sandbox, key)))
      continue;
    // The copy would make the folder as root.
    bestEffort(() => makeFolder(dirname(path)));
    if (isFolder(dirname(path))) places.push({ key, volume: path });
  }
  return places;
}

/** The copy between two volumes of one key. For a database file, the copy mounts the checkout. */
export function pairOf(key: string, from: string, to: string): VolumePair & { key: string } {
  if (!isDatabaseKey(key)) return { key, from, to };
  const file = key.slice(KEY_START.length);
  const mounted = (volume: string) => (isHostFolder(volume) ? volume.slice(0, -`/${file}`.length) : volume);
  return { key, from: mounted(from), to: mounted(to), file };
}
