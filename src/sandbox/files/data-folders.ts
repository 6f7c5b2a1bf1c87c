// Tells a mounted folder that holds a service's data from one that holds code.
import { existsSync, lstatSync, readdirSync, type Stats, statSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import { isIgnored, listFiles } from '../../git/repository.ts';
import type { Worktree } from '../../git/worktrees.ts';
import { hasCode } from '../../system/errors.ts';
import { isRegularFile } from '../../system/files.ts';

/** Tracked only so that the folder exists. */
export const PLACEHOLDERS = ['.gitignore', '.gitkeep', '.keep'];

/** `untracked`: git neither tracks nor ignores its files, so they may be data or someone's new code. */
export type FolderKind = 'data' | 'untracked' | 'code';

/** `folder` is a real path inside the checkout. */
export async function folderKind(checkout: Worktree, folder: string): Promise<FolderKind> {
  if (folder === checkout.path || existsSync(join(folder, '.git'))) return 'code';
  const path = relative(checkout.path, folder);
  if (path.split('/').includes('.git')) return 'code';
  const list = (...flags: string[]) => listFiles(checkout, [...flags, '--', `:(literal)${path}`]);
  const isPlaceholder = (file: string) => PLACEHOLDERS.includes(basename(file));
  const tracked = await list('--cached');
  if (!tracked.every(isPlaceholder)) return 'code';
  // A name inside the folder also matches `data/*`, and needs no access to a folder that a database has closed.
  if (await isIgnored(checkout, join(path, 'any-name'))) return 'data';
  const others = (await list('--others', '--exclude-standard')).filter((file) => !isPlaceholder(file));
  if (others.length === 0) return tracked.length > 0 ? 'data' : 'code';
  // A copy loses no data by leaving out empty files, such as a service's markers.
  return others.every((file) => isEmptyFile(join(checkout.path, file))) ? 'code' : 'untracked';
}

function isEmptyFile(path: string): boolean {
  return isRegularFile(path) && statSync(path).size === 0;
}

export const DATABASE_ENDINGS = ['.sqlite', '.sqlite3', '.db', '.duckdb'];

/** SQLite and its like keep a whole database in one file. */
export function isDatabaseFile(path: string): boolean {
  return DATABASE_ENDINGS.some((ending) => path.endsWith(ending)) && basename(path) !== 'Thumbs.db';
}

const SETTINGS_FILE =
  /\.(pem|crt|cer|key|pub|pfx|p12|csr|srl|conf|cnf|cfg|ini|toml|ya?ml|json|xml|properties|env|sql|sh)$|^\.(env|git|keep|htpasswd)/;
const DATA_NAME =
  /data|(^|[^a-z])(db|uploads?|media|storage|state|logs?|cache|te?mp|backups?|dumps?|var\/lib|volumes?$)([^a-z]|$)/i;
const MAX_SETTINGS_ENTRIES = 200;
export const MAX_SETTINGS_BYTES = 1024 * 1024;

/**
 * Whether the `paths` of a writable mount are certificates and configuration, which people often mount without
 * `:ro`. `names` are what the mount is called. It reads no further than the first file that looks like data.
 */
export function holdsOnlySettings(
  paths: readonly string[],
  names: readonly string[],
  isSetting = isSettingsFile,
): boolean {
  let seen = 0;
  const fits = (path: string): boolean => {
    if (++seen > MAX_SETTINGS_ENTRIES) return false;
    const stats = lstatSync(path);
    if (!stats.isDirectory()) return isSetting(path, stats);
    return readdirSync(path).every((name) => fits(join(path, name)));
  };
  try {
    return !names.some((name) => DATA_NAME.test(name)) && paths.every(fits);
  } catch (error) {
    if (hasCode(error, 'EACCES', 'ENOENT')) return false;
    throw error;
  }
}

function isSettingsFile(path: string, { size }: Stats): boolean {
  return SETTINGS_FILE.test(basename(path)) && size <= MAX_SETTINGS_BYTES;
}
