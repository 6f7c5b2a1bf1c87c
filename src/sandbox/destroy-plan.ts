import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { currentBranch } from '../git/refs.ts';
import { inspectWork, unrescuableFolders } from '../git/work.ts';
import { hasCode, KtrdrError, messageOf } from '../system/errors.ts';
import type { Operation } from '../system/operation.ts';
import { type Belongings, belongingsOf } from './belongings.ts';
import { hasFolder } from './catalog.ts';
import { ownsFolder } from './ownership.ts';
import type { Sandbox } from './sandbox.ts';

export interface DestroyOptions extends Operation {
  keepWorktree?: boolean;
}

/** What `destroy` would do. */
export interface DestroyPlan {
  sandbox: Sandbox;
  docker: Belongings;
  folder: 'remove' | 'keep' | 'gone';
  /** The branch, which is always kept. */
  branch?: string;
}

/** Throws, with nothing changed, when the sandbox can't be destroyed without losing work or losing track. */
export async function planDestroy(sandbox: Sandbox, options: DestroyOptions = {}): Promise<DestroyPlan> {
  const folder = !hasFolder(sandbox)
    ? 'gone'
    : ownsFolder(sandbox) && !options.keepWorktree
      ? 'remove'
      : 'keep';
  const [docker, branch] = await Promise.all([
    belongingsOf(sandbox, options).catch((error: unknown) => {
      throw hasCode(error, 'docker-unreachable', 'program-missing') ? engineNeeded(sandbox, error) : error;
    }),
    currentBranch(sandbox),
    folder === 'remove' && assertRescuable(sandbox),
  ]);
  return { sandbox, docker, folder, branch };
}

/** The work that would be rescued first. */
export async function workToRescue({
  sandbox,
  folder,
}: DestroyPlan): Promise<{ changed: string[]; detached: boolean }> {
  const nothing = { changed: [], detached: false };
  const applies =
    folder !== 'keep' && sandbox.origin === 'created' && existsSync(join(sandbox.gitDir, 'HEAD'));
  // Files that only root can read are handed back to us later, before the rescue itself.
  return applies ? inspectWork(sandbox).catch(() => nothing) : nothing;
}

export async function assertRescuable(sandbox: Sandbox): Promise<void> {
  const reasons = await unrescuableFolders(sandbox);
  if (reasons.length === 0) return;
  throw new KtrdrError(
    'unrescuable-work',
    ['The sandbox holds work that cannot be rescued:', ...reasons].join('\n  '),
    {
      hint: 'Push it, move it away or delete it, then repeat the command. With --keep-worktree the folder stays.',
    },
  );
}

function engineNeeded({ id, name }: Sandbox, cause: unknown): KtrdrError {
  const remains = `The containers, networks, volumes and images of ${id} remain, as does its folder, and it stays on record.`;
  const hint = `Start Docker, then run 'ktrdr sandbox destroy ${name}' again.`;
  return new KtrdrError('docker-unreachable', `${messageOf(cause)}\n${remains}`, { hint, cause });
}
