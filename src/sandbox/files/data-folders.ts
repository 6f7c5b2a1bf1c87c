// Tells a mounted folder that holds a service's data from one that holds code.
import { existsSync, statSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import { isIgnored, listFiles } from '../../git/repository.ts';
import type { Worktree } from '../../git/worktrees.ts';
import { hasCode } from '../../system/errors.ts';

/** Tracked only so that the folder exists. */
const PLACEHOLDER = /^\.(gitignore|gitkeep|keep)$/;

/** `untracked`: git neither tracks nor ignores its files, so they may be data or someone's new code. */
export type FolderKind = 'data' | 'untracked' | 'code';

/** `folder` is a real path inside the checkout. */
export async function folderKind(checkout: Worktree, folder: string): Promise<FolderKind> {
  if (folder === checkout.path || existsSync(join(folder, '.git'))) return 'code';
  const path = relative(checkout.path, folder);
  if (path.split('/').includes('.git')) return 'code';
  const list = (...flags: string[]) => listFiles(checkout, [...flags, '--', `:(literal)${path}`]);
  const isPlaceholder = (file: string) => PLACEHOLDER.test(basename(file));
  const tracked = await list('--cached');
  if (!tracked.every(isPlaceholder)) return 'code';
  // A name inside the folder also matches `data/*`, and needs no access to a folder that a database has closed.
  if (await isIgnored(checkout, join(path, 'any-name'))) return 'data';
  if (!(await list('--others', '--exclude-standard')).every(isPlaceholder)) return 'untracked';
  return tracked.length > 0 ? 'data' : 'code';
}

/** False also where a folder above it is closed to the user. */
export function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ENOTDIR', 'EACCES')) return false;
    throw error;
  }
}

/** SQLite and its like keep a whole database in one file. */
export function isDatabaseFile(path: string): boolean {
  return /\.(sqlite3?|db|duckdb)$/.test(path) && basename(path) !== 'Thumbs.db';
}
