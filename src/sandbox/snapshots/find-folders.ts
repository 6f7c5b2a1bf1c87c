// Which of the host's paths that a stack mounts writable hold its data.
import type { Worktree } from '../../git/worktrees.ts';
import { isFolder, isInside, realPath } from '../../system/files.ts';
import { folderKind, isDatabaseFile } from '../files/data-folders.ts';
import { findDatabaseFiles, holdsAllCommits } from './database-files.ts';
import type { DataVolume } from './snapshot.ts';

export interface FolderScope {
  checkout: Worktree;
  /** Whether a path outside the checkout is this stack's alone. */
  ownsOutside: (path: string) => boolean;
}

export interface HostData {
  /** The real path of each data folder, by the path that is mounted. */
  folders: Map<string, string>;
  /** The database files outside those folders. */
  databases: DataVolume[];
  /** Data that no copy takes: some database files, and folders whose files git doesn't ignore. */
  uncopyable: string[];
}

export const NO_HOST_DATA: HostData = { folders: new Map(), databases: [], uncopyable: [] };

export async function findHostData(
  { checkout, ownsOutside }: FolderScope,
  sources: readonly string[],
): Promise<HostData> {
  const folders = new Map<string, string>();
  const uncopyable: string[] = [];
  const code: string[] = [];
  for (const source of new Set(sources)) {
    const path = realPath(source);
    const inCheckout = isInside(checkout.path, path);
    if (!inCheckout && !ownsOutside(path)) continue;
    const kind = !isFolder(path) ? 'code' : inCheckout ? await folderKind(checkout, path) : 'data';
    if (kind === 'data') folders.set(source, path);
    else if (kind === 'untracked' || (!inCheckout && isDatabaseFile(path))) uncopyable.push(path);
    else if (inCheckout) code.push(path);
  }
  const isLeft = (path: string) => ![...folders.values()].some((folder) => isInside(folder, path));
  const found = await findDatabaseFiles(checkout, code, isLeft);
  // The log of a file that is mounted by itself is in the container, where no copy takes it.
  const partial = found.flatMap(({ volume }) =>
    code.includes(volume) && !holdsAllCommits(volume) ? volume : [],
  );
  const databases = found.filter(({ volume }) => !partial.includes(volume));
  return { folders, databases, uncopyable: [...uncopyable.filter(isLeft), ...partial] };
}
