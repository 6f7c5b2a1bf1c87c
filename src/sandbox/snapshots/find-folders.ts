// Which of the host's folders that a stack mounts writable hold its data.
import { join } from 'node:path';
import { ignoredFiles } from '../../git/repository.ts';
import type { Worktree } from '../../git/worktrees.ts';
import { isGenerated } from '../../project/dependencies.ts';
import { hasCode } from '../../system/errors.ts';
import { isFolder, isInside, realPath } from '../../system/files.ts';
import { folderKind, isDatabaseFile } from '../files/data-folders.ts';

export interface FolderScope {
  checkout: Worktree;
  /** Whether a path outside the checkout is this stack's alone. */
  ownsOutside: (path: string) => boolean;
}

export interface HostData {
  /** The real path of each data folder, by the path that is mounted. */
  folders: Map<string, string>;
  /** Data that no copy takes: database files, and folders whose files git doesn't ignore. */
  uncopyable: string[];
}

export const NO_HOST_DATA: HostData = { folders: new Map(), uncopyable: [] };

export async function findHostData(
  { checkout, ownsOutside }: FolderScope,
  sources: readonly string[],
): Promise<HostData> {
  const folders = new Map<string, string>();
  const uncopyable: string[] = [];
  const code: string[] = [];
  for (const source of new Set(sources)) {
    const path = resolved(source);
    const inCheckout = isInside(checkout.path, path);
    if (!inCheckout && !ownsOutside(path)) continue;
    const kind = !isFolder(path) ? 'code' : inCheckout ? await folderKind(checkout, path) : 'data';
    if (kind === 'data') folders.set(source, path);
    else if (kind === 'untracked' || (!inCheckout && isDatabaseFile(path))) uncopyable.push(path);
    else if (inCheckout) code.push(path);
  }
  const ignored = code.length > 0 ? await ignoredFiles(checkout) : [];
  const databases = ignored
    .filter((file) => isDatabaseFile(file) && !isGenerated(file))
    .map((file) => join(checkout.path, file))
    .filter((file) => code.some((mounted) => isInside(mounted, file)));
  const isCovered = (path: string) => [...folders.values()].some((folder) => isInside(folder, path));
  return { folders, uncopyable: [...uncopyable, ...databases].filter((path) => !isCovered(path)) };
}

/** A path below a folder that a database has closed can't be resolved, and is no folder to `isFolder` either. */
function resolved(path: string): string {
  try {
    return realPath(path);
  } catch (error) {
    if (hasCode(error, 'EACCES')) return path;
    throw error;
  }
}
