import { hasCode, KtrdrError } from '../system/errors.ts';
import { notice, type Operation } from '../system/operation.ts';
import { loadCatalog } from './catalog.ts';
import { type Destroyed, type DestroyPlan, destroy, planDestroy } from './destroy.ts';
import { isBusy } from './record/lock.ts';
import { hasFolder, type Sandbox } from './record/sandbox.ts';
import { readRecord } from './record/store.ts';
import { followMove } from './repair/folder.ts';
import type { DockerResources } from './stack/resources.ts';
import { oldRescues, removeRescue } from './worktree/rescue-folder.ts';

export interface PruneOptions extends Operation {
  /** Returns what would be removed, and removes nothing. */
  dryRun?: boolean;
  /** Called before anything is removed, unless there is nothing to prune. `rescues` are old rescue folders. Throw to cancel. */
  review?: (plans: readonly DestroyPlan[], rescues: readonly string[]) => Promise<void>;
}

/** What a deleted sandbox left in Docker. Unless it is a dry run, it also has the fields that `destroy` returns. */
export type Pruned = Pick<Sandbox, 'id' | 'name' | 'path'> & DockerResources & Partial<Destroyed>;

const OBSTACLES = ['docker-unreachable', 'worktree-locked', 'unrescuable-work'] as const;

/** Removes what sandboxes whose folder is gone have left in Docker and git, for every project, and old rescue folders. */
export async function prune({ dryRun, review, ...operation }: PruneOptions = {}): Promise<Pruned[]> {
  const plans = await planPrune(operation);
  // A caller that reviews nothing can't have asked the user.
  const rescues = review ? oldRescues() : [];
  if (plans.length + rescues.length > 0) await review?.(plans, rescues);
  for (const folder of dryRun ? [] : rescues) await removeRescue(folder);
  const pruned: Pruned[] = [];
  for (const { sandbox, docker } of plans) {
    // During the review, the folder may have come back, or a new sandbox may have taken the id.
    const current = readRecord(sandbox.id);
    if (current?.createdAt !== sandbox.createdAt || hasFolder(current)) continue;
    const destroyed = dryRun ? {} : await destroy(current, { ...operation, keepWorktree: true });
    pruned.push({ id: sandbox.id, name: sandbox.name, path: sandbox.path, ...docker, ...destroyed });
  }
  return pruned;
}

async function planPrune(operation: Operation): Promise<DestroyPlan[]> {
  const plans: DestroyPlan[] = [];
  for (const recorded of (await loadCatalog(operation)).all) {
    // A sandbox that is being created has no folder yet.
    if (hasFolder(recorded) || isBusy(recorded.id)) continue;
    const sandbox = await followMove(recorded, operation);
    try {
      if (!hasFolder(sandbox)) plans.push(await planDestroy(sandbox, operation));
    } catch (error) {
      if (!(error instanceof KtrdrError && hasCode(error, ...OBSTACLES))) throw error;
      notice(operation, {
        code: 'prune-skipped',
        subject: sandbox.id,
        message: `Skipping ${sandbox.id}. ${error.message}`,
        hint: error.hint,
      });
    }
  }
  return plans;
}
