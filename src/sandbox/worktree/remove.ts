import { existsSync, renameSync } from 'node:fs';
import { basename, join } from 'node:path';
import { removeFilter } from '../../git/filter.ts';
import { nestedWork } from '../../git/nested-work.ts';
import { rescueWork } from '../../git/work.ts';
import { forgetWorktree, isLocked, type Worktree, worktreeAt } from '../../git/worktrees.ts';
import { KtrdrError } from '../../system/errors.ts';
import { type Operation, step } from '../../system/operation.ts';
import { removeTree } from '../../system/remove.ts';
import { shellWord } from '../../system/text.ts';
import {
  hasFolder,
  isHalfCreated,
  type Rescued,
  type Sandbox,
  type Saved,
  trashPath,
} from '../record/sandbox.ts';
import { chownForRemoval } from './foreign-files.ts';
import { ignoredWork } from './ignored-work.ts';
import { isStillEmpty } from './ownership.ts';
import { keepFiles } from './rescue-folder.ts';

/** Removes the folder if `ownsFolder` allowed it, and then git's entry for it. */
export async function removeFolder(sandbox: Sandbox, owned: boolean): Promise<void> {
  const trash = trashPath(sandbox);
  await removeTree(trash);
  if (owned) renameSync(sandbox.path, trash);
  await removeTree(trash);
  await forgetWorktree(sandbox.commonDir, sandbox.path);
  if (!existsSync(sandbox.gitDir)) await removeFilter(sandbox);
}

/**
 * Saves the work that exists only in the worktree. A deleted folder still has its HEAD and index.
 * Reports at once how to recover it, since a later step may fail.
 */
export async function saveWork(sandbox: Sandbox, operation: Operation, earlier?: Saved): Promise<Saved> {
  const worktree = worktreeToSave(sandbox);
  if (!worktree) return {};
  await chownForRemoval(sandbox, operation);
  await assertRemovable(sandbox);
  const files = hasFolder(sandbox) ? await ignoredWork(sandbox) : [];
  const ref = await rescueWork(worktree, sandbox.id);
  const saved = {
    rescued: ref === undefined ? undefined : rescuedAs(ref, sandbox),
    keptFiles: await keepFiles(sandbox, files, earlier?.keptFiles),
  };
  reportSaved(saved, operation);
  return saved;
}

export function reportSaved({ rescued, keptFiles }: Saved, operation: Operation): void {
  if (rescued)
    step(operation, `  ✓ Work saved as ${rescued.ref}\n    Bring it back with: ${rescued.command}`);
  if (keptFiles) step(operation, `  ✓ Ignored files kept in ${keptFiles}`);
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
