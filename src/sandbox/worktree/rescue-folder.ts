// Where `destroy` keeps the files that git doesn't hold. They may be secrets, so they stay out of git.

import { chmodSync, copyFileSync, existsSync, lstatSync, mkdirSync, renameSync, rmdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { bestEffort, hasCode, KtrdrError } from '../../system/errors.ts';
import { homePath, isRegularFile, listFolder } from '../../system/files.ts';
import { type Operation, step } from '../../system/operation.ts';
import { run } from '../../system/process.ts';
import { removeTree } from '../../system/remove.ts';
import { timestamp } from '../../system/text.ts';
import { hasOwnVariables } from '../files/copied.ts';
import { privatePath } from '../record/private-mounts.ts';
import { ENV_FILE, type Sandbox } from '../record/sandbox.ts';
import { chownForRemoval } from './foreign-files.ts';
import { isHollow } from './ignored-work.ts';

export const RESCUE_DAYS = 30;
const DAY_MS = 24 * 60 * 60 * 1000;

/** In a rescue folder, holds the sandbox's private copies of mounts outside the worktree, by their original paths. */
const OUTSIDE = '.outside-mounts';

/**
 * Moves `files` of the worktree to a rescue folder, and returns that unless there is nothing to keep.
 * `earlier` is the folder of an interrupted call.
 */
export async function keepFiles(
  sandbox: Sandbox,
  files: readonly string[],
  earlier?: string,
): Promise<string | undefined> {
  const envFile = join(sandbox.path, ENV_FILE);
  const withVariables = isRegularFile(envFile) && hasOwnVariables(sandbox);
  if (files.length === 0 && !withVariables) return earlier;
  const isReusable = earlier && !files.some((file) => existsSync(join(earlier, file))) && existsSync(earlier);
  const folder = isReusable ? earlier : newRescueFolder(sandbox);
  if (withVariables) {
    // It stays in place, as it shows whose folder this is until that is removed.
    copyFileSync(envFile, join(folder, ENV_FILE));
    chmodSync(join(folder, ENV_FILE), 0o600);
  }
  for (const file of files) await move(join(sandbox.path, file), join(folder, file));
  return folder;
}

/** The same for the sandbox's private copies of mounts, which would go with its record. Call it once the containers are gone. */
export async function keepPrivateMounts(
  sandbox: Sandbox,
  earlier: string | undefined,
  operation: Operation,
): Promise<string | undefined> {
  if (!hasPrivateMounts(sandbox)) return earlier;
  const mounts = privatePath(sandbox.id, '/');
  await chownForRemoval(sandbox, operation, mounts);
  const isReusable = earlier && !existsSync(join(earlier, OUTSIDE)) && existsSync(earlier);
  const folder = isReusable ? earlier : newRescueFolder(sandbox);
  await move(mounts, join(folder, OUTSIDE));
  step(operation, `  ✓ Private copies of outside mounts kept in ${join(folder, OUTSIDE)}`);
  return folder;
}

export function hasPrivateMounts({ id }: Sandbox): boolean {
  const folder = privatePath(id, '/');
  return existsSync(folder) && !isHollow(folder);
}

function newRescueFolder({ id }: Sandbox): string {
  const first = homePath('rescue', id, timestamp());
  let folder = first;
  for (let number = 2; existsSync(folder); number++) folder = `${first}-${number}`;
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  return folder;
}

/** Across file systems it only copies, and the original goes with its folder. */
async function move(from: string, to: string): Promise<void> {
  mkdirSync(dirname(to), { recursive: true });
  try {
    return renameSync(from, to);
  } catch (error) {
    // Renaming a folder also needs write access to it, which a read-only cache denies.
    if (!hasCode(error, 'EXDEV', 'EACCES', 'EPERM')) throw error;
  }
  const { status, stderr } = await run({ program: 'cp', args: ['-RPp', '--', from, to] });
  if (status === 0) return;
  await removeTree(to);
  const hint = `Make disk space in ${homePath()}, or move or delete it yourself. Then repeat the command.`;
  throw new KtrdrError('unrescuable-work', `Cannot rescue ${from}: ${stderr.trim().split('\n').at(-1)}`, {
    hint,
  });
}

/** The rescue folders, of every project, that haven't changed for `RESCUE_DAYS`. */
export function oldRescues(): string[] {
  const foldersIn = (parent: string) => listFolder(parent).map((name) => join(parent, name));
  return foldersIn(homePath('rescue'))
    .flatMap(foldersIn)
    .filter((folder) => lstatSync(folder).mtimeMs < Date.now() - RESCUE_DAYS * DAY_MS);
}

export async function removeRescue(folder: string): Promise<void> {
  await removeTree(folder);
  bestEffort(() => rmdirSync(dirname(folder)));
}
