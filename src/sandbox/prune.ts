import { hasCode, KtrdrError } from '../system/errors.ts';
import { notice, type Operation } from '../system/operation.ts';
import { type Destroyed, destroy } from './destroy.ts';
import { type DestroyPlan, planDestroy } from './destroy-plan.ts';
import { hasFolder, loadCatalog } from './state/catalog.ts';
import { isBusy } from './state/lock.ts';
import { followMove } from './state/mend.ts';
import { readRecord } from './state/records.ts';

const OBSTACLES = ['docker-unreachable', 'worktree-locked', 'unrescuable-work'];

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
      notice(operation, `Skipping ${sandbox.id}. ${error.message}`, error.hint);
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
