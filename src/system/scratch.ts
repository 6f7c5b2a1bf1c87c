import { mkdtempSync, rmSync } from 'node:fs';
import { homePath, makeFolder, realPath, uniqueSuffix, writeAtomic } from './files.ts';
import { removeTree } from './remove.ts';

/** Calls `use` with a private file in our own folder, and deletes the file afterwards. */
export async function withScratchFile<T>(content: string, use: (path: string) => T | Promise<T>): Promise<T> {
  const path = homePath('cache', `scratch-${uniqueSuffix()}`);
  writeAtomic(path, content);
  try {
    return await use(path);
  } finally {
    rmSync(path, { force: true });
  }
}

/** Calls `use` with an empty, private folder in our own, and deletes it afterwards. */
export async function withScratchFolder<T>(use: (path: string) => Promise<T>): Promise<T> {
  makeFolder(homePath('cache'));
  const path = realPath(mkdtempSync(homePath('cache', 'scratch-')));
  try {
    return await use(path);
  } finally {
    await removeTree(path);
  }
}
