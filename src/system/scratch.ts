import { mkdtempSync } from 'node:fs';
import { removeTree } from './disk-space.ts';
import { homePath, makeFolder, realPath } from './files.ts';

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
