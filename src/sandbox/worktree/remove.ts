import { lstatSync, readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { chownFiles } from '../../docker/chown.ts';
import { forgetWorktree } from '../../git/worktrees.ts';
import { removeTree } from '../../system/disk-space.ts';
import { KtrdrError } from '../../system/errors.ts';
import { unlessMissing } from '../../system/files.ts';
import type { Operation } from '../../system/operation.ts';
import { shellWord } from '../../system/text.ts';
import { engineOf, type Sandbox, statePath, trashPath } from '../record/sandbox.ts';

const READ_BY_ALL = 0o004;

/** Removes the folder if `ownsFolder` allowed it, and then git's entry for it. */
export async function removeFolder(sandbox: Sandbox, owned: boolean): Promise<void> {
  const trash = trashPath(sandbox);
  await removeTree(trash);
  if (owned) renameSync(sandbox.path, trash);
  await removeTree(trash);
  await forgetWorktree(sandbox.commonDir, sandbox.path);
}

/** Makes the user the owner of the files that containers wrote as root, so that they can be rescued and deleted. */
export async function chownFolder(sandbox: Sandbox, operation: Operation): Promise<void> {
  const folder = sandbox.path;
  if (!firstForeignPath(folder)) return;
  const images = [...new Set([...sandbox.services.flatMap(({ image }) => image ?? []), 'busybox'])];
  await chownFiles(engineOf(sandbox), { folder, ownedFolder: statePath(sandbox.id), images }, operation);
  const left = firstForeignPath(folder);
  if (!left) return;
  const hint = `Run: sudo chown -R "$(id -u)" ${shellWord(folder)}, then repeat the command.`;
  throw new KtrdrError(
    'foreign-files',
    `${left} belongs to another user, and no container could change its owner`,
    { hint },
  );
}

function firstForeignPath(path: string): string | undefined {
  const user = process.getuid?.();
  const stats = user ? unlessMissing(() => lstatSync(path)) : undefined;
  if (!stats) return undefined;
  const isForeign = stats.uid !== user;
  if (isForeign && !(stats.mode & READ_BY_ALL)) return path;
  const names = stats.isDirectory() ? readdirSync(path) : [];
  // Deleting an entry needs write access only to its parent, so a foreign file or empty folder is no obstacle.
  if (isForeign && names.length > 0) return path;
  for (const name of names) {
    const found = firstForeignPath(join(path, name));
    if (found) return found;
  }
  return undefined;
}
