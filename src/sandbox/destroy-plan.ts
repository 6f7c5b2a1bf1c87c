import { currentBranch } from '../git/refs.ts';
import { inspectWork } from '../git/work.ts';
import { hasCode, KtrdrError, messageOf } from '../system/errors.ts';
import type { Operation } from '../system/operation.ts';
import { editedIgnoredFiles } from './files/copied.ts';
import type { Sandbox } from './record/sandbox.ts';
import { hasFolder } from './record/sandbox.ts';
import { type DockerResources, dockerResourcesOf } from './stack/resources.ts';
import { ownsFolder } from './worktree/ownership.ts';
import { assertRemovable, worktreeToSave } from './worktree/rescue.ts';

export interface DestroyOptions extends Operation {
  keepWorktree?: boolean;
}

/** What `destroy` would do. */
export interface DestroyPlan {
  sandbox: Sandbox;
  docker: DockerResources;
  folder: 'remove' | 'keep' | 'gone';
  /** The branch, which is always kept. */
  branch?: string;
}

export interface WorkToRescue {
  changed: string[];
  detached: boolean;
  /** Ignored files, which are kept outside git. */
  edited: string[];
}

/** Throws, with nothing changed, when the sandbox can't be destroyed without losing work or losing track. */
export async function planDestroy(sandbox: Sandbox, options: DestroyOptions = {}): Promise<DestroyPlan> {
  const folder = fateOfFolder(sandbox, options);
  const [docker, branch] = await Promise.all([
    dockerResourcesOf(sandbox, options).catch((error: unknown) => {
      throw hasCode(error, 'docker-unreachable', 'program-missing') ? engineNeeded(sandbox, error) : error;
    }),
    currentBranch(sandbox),
    folder !== 'keep' && assertRemovable(sandbox),
  ]);
  return { sandbox, docker, folder, branch };
}

export async function workToRescue({ sandbox, folder }: DestroyPlan): Promise<WorkToRescue> {
  const nothing = { changed: [], detached: false };
  const worktree = folder === 'keep' ? undefined : worktreeToSave(sandbox);
  // Files that only root can read are handed back to us later, before the rescue itself.
  const [{ changed, detached }, edited] = await Promise.all([
    worktree ? inspectWork(worktree).catch(() => nothing) : nothing,
    worktree && folder === 'remove' ? editedIgnoredFiles(sandbox).catch(() => []) : [],
  ]);
  return { changed, detached, edited };
}

function fateOfFolder(sandbox: Sandbox, { keepWorktree }: DestroyOptions): DestroyPlan['folder'] {
  if (!hasFolder(sandbox)) return 'gone';
  return !keepWorktree && ownsFolder(sandbox) ? 'remove' : 'keep';
}

function engineNeeded({ id, name }: Sandbox, cause: unknown): KtrdrError {
  const remains = `The containers, networks, volumes and images of ${id} remain, as does its folder, and it stays on record.`;
  const hint = `Start Docker, then run 'ktrdr sandbox destroy ${name}' again.`;
  return new KtrdrError('docker-unreachable', `${messageOf(cause)}\n${remains}`, { hint, cause });
}
