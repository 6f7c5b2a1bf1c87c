import { hasCode, KtrdrError } from '../system/errors.ts';
import { notice, type Operation } from '../system/operation.ts';
import { loadCatalog } from './catalog.ts';
import { type Destroyed, destroy } from './destroy.ts';
import { type DestroyPlan, planDestroy } from './destroy-plan.ts';
import { isBusy } from './record/lock.ts';
import { hasFolder } from './record/sandbox.ts';
import { readRecord } from './record/store.ts';
import { followMove } from './repair/folder.ts';

const OBSTACLES = ['docker-unreachable', 'worktree-locked', 'unrescuable-work'] as const;

/** What sandboxes whose folder is gone have left in Docker and git. */
export async function planPrune(operation: Operation = {}): Promise<DestroyPlan[]> {
  const plans: DestroyPlan[] = [];
  for (const recorded of (await loadCatalog(operation)).all) {
    // One that is being made has no folder yet.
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

export async function prune(plans: readonly DestroyPlan[], operation: Operation = {}): Promise<Destroyed[]> {
  const pruned: Destroyed[] = [];
  for (const { sandbox } of plans) {
    // It may have been found again, or made anew, while the user read the plan.
    const current = readRecord(sandbox.id);
    if (current?.createdAt === sandbox.createdAt && !hasFolder(current)) {
      pruned.push(await destroy(current, { ...operation, keepWorktree: true }));
    }
  }
  return pruned;
}
