import { existsSync, lstatSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { reclaimFiles } from '../docker/reclaim.ts';
import { rescueWork } from '../git/rescue.ts';
import { KtrdrError } from '../system/errors.ts';
import { unlessMissing } from '../system/files.ts';
import { type Operation, step } from '../system/operation.ts';
import { shellWord } from '../system/text.ts';
import { engineOf, type Sandbox, statePath } from './sandbox.ts';

export interface Rescued {
  ref: string;
  /** Brings the work back, as a new worktree. */
  command: string;
}

/** Saves the work that only this checkout has, and says at once how to get it back: a later step may fail. */
export async function rescueAndSay(sandbox: Sandbox, operation: Operation): Promise<Rescued | undefined> {
  const ref = existsSync(join(sandbox.gitDir, 'HEAD')) ? await rescueWork(sandbox, sandbox.id) : undefined;
  if (!ref) return undefined;
  const words = [
    'git',
    '-C',
    sandbox.mainPath ?? sandbox.commonDir,
    'worktree',
    'add',
    '--detach',
    `${sandbox.path}-rescued`,
    ref,
  ];
  const command = words.map(shellWord).join(' ');
  step(operation, `  ✓ Work saved as ${ref}\n    Bring it back with: ${command}`);
  return { ref, command };
}

/** Containers leave files that belong to root. An ordinary user can neither rescue nor delete those. */
export async function reclaimFolder(sandbox: Sandbox, folder: string, operation: Operation): Promise<void> {
  if (!firstForeignPath(folder)) return;
  const images = [...new Set([...sandbox.services.flatMap(({ image }) => image ?? []), 'busybox'])];
  await reclaimFiles(engineOf(sandbox), { folder, ownedFolder: statePath(sandbox.id), images }, operation);
  const left = firstForeignPath(folder);
  if (!left) return;
  throw new KtrdrError(
    'foreign-files',
    `${left} belongs to another user, and no container could hand it back`,
    {
      hint: `Run: sudo chown -R "$(id -u)" ${shellWord(folder)}, then repeat the command.`,
    },
  );
}

function firstForeignPath(path: string): string | undefined {
  const user = process.getuid?.();
  const stats = user ? unlessMissing(() => lstatSync(path)) : undefined;
  if (!stats) return undefined;
  // Deleting a file needs only its folder, so one that we can read is no obstacle.
  if (stats.uid !== user && (stats.isDirectory() || !(stats.mode & 0o004))) return path;
  for (const name of stats.isDirectory() ? readdirSync(path) : []) {
    const found = firstForeignPath(join(path, name));
    if (found) return found;
  }
  return undefined;
}
