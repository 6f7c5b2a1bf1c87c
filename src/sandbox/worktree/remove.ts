import { existsSync, lstatSync, readdirSync, renameSync } from 'node:fs';
import { basename, join } from 'node:path';
import { chownFiles } from '../../docker/chown.ts';
import { nestedWork } from '../../git/nested-work.ts';
import { rescueWork } from '../../git/work.ts';
import { forgetWorktree, isLocked, type Worktree, worktreeAt } from '../../git/worktrees.ts';
import { removeTree } from '../../system/disk-space.ts';
import { KtrdrError } from '../../system/errors.ts';
import { unlessMissing } from '../../system/files.ts';
import { type Operation, step } from '../../system/operation.ts';
import { shellWord } from '../../system/text.ts';
import { editedIgnoredFiles, keepFiles } from '../files/copied.ts';
import {
  engineOf,
  hasFolder,
  isHalfCreated,
  type Rescued,
  type Sandbox,
  type Saved,
  statePath,
  trashPath,
} from '../record/sandbox.ts';
import { isStillEmpty } from './ownership.ts';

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
async function chownFolder(sandbox: Sandbox, operation: Operation): Promise<void> {
  const folder = sandbox.path;
  if (!firstForeignPath(folder)) return;
  const images = [...new Set([...sandbox.services.flatMap(({ image }) => image ?? []), 'busybox'])];
  await chownFiles(engineOf(sandbox), { folder, ownedFolder: statePath(sandbox.id), images }, operation);
  const left = firstForeignPath(folder);
  if (!left) return;
  const hint = `Run: sudo chown -R "$(id -u)" ${shellWord(folder)}, then repeat the command.`;
  const message = `${left} belongs to another user, and no container could change its owner`;
  throw new KtrdrError('foreign-files', message, { hint });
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

/**
 * Saves the work that exists only in the worktree. A deleted folder still has its HEAD and index.
 * Reports at once how to recover it, since a later step may fail.
 */
export async function saveWork(sandbox: Sandbox, operation: Operation): Promise<Saved> {
  const worktree = worktreeToSave(sandbox);
  if (!worktree) return {};
  await chownFolder(sandbox, operation);
  await assertRemovable(sandbox);
  const edited = hasFolder(sandbox) ? await editedIgnoredFiles(sandbox) : [];
  const ref = await rescueWork(worktree, sandbox.id);
  const saved = {
    rescued: ref === undefined ? undefined : rescuedAs(ref, sandbox),
    keptFiles: edited.length > 0 ? keepFiles(sandbox, edited) : undefined,
  };
  reportSaved(saved, operation);
  return saved;
}

export function reportSaved({ rescued, keptFiles }: Saved, operation: Operation): void {
  if (rescued)
    step(operation, `  ✓ Work saved as ${rescued.ref}\n    Bring it back with: ${rescued.command}`);
  if (keptFiles) step(operation, `  ✓ Edited ignored files kept in ${keptFiles}`);
}

/** Undefined when git has forgotten the worktree, or `create` never put a file in it. */
export function worktreeToSave(sandbox: Sandbox): Worktree | undefined {
  const worktree = isStillEmpty(sandbox) ? undefined : worktreeAt(sandbox.commonDir, sandbox.path);
  return worktree && existsSync(join(worktree.gitDir, 'HEAD')) ? worktree : undefined;
}

/** Throws when the worktree is locked, or holds work that a rescue commit can't store. */
export async function assertRemovable(sandbox: Sandbox): Promise<void> {
  const worktree = worktreeToSave(sandbox);
  if (!worktree) return;
  if (isLocked(worktree)) {
    const unlock = gitLine(sandbox, 'worktree', 'unlock', sandbox.path);
    const hint = `Unlock it, then repeat the command: ${unlock}`;
    throw new KtrdrError('worktree-locked', `The worktree ${sandbox.path} is locked`, { hint });
  }
  // A half-cloned submodule looks like one with changes.
  const reasons = isHalfCreated(sandbox) ? [] : await nestedWork(worktree);
  if (reasons.length === 0) return;
  const message = [`Sandbox ${sandbox.name} holds work that cannot be rescued:`, ...reasons].join('\n  ');
  const hint =
    "Push it, move it away or delete it, then repeat the command. 'destroy --keep-worktree' leaves the folder.";
  throw new KtrdrError('unrescuable-work', message, { hint });
}

function rescuedAs(ref: string, sandbox: Sandbox): Rescued {
  const folder = `${sandbox.path}-rescued-${basename(ref)}`;
  return { ref, command: gitLine(sandbox, 'worktree', 'add', '--detach', folder, ref) };
}

function gitLine({ mainPath, commonDir }: Sandbox, ...args: string[]): string {
  return ['git', '-C', mainPath ?? commonDir, ...args].map(shellWord).join(' ');
}
