import { assertCanSign } from '../git/commits.ts';
import { readHead } from '../git/refs.ts';
import type { Sandbox } from '../sandbox/record/sandbox.ts';
import type { Operation } from '../system/operation.ts';
import { tasksForPlan } from './decide/plan-edits.ts';
import { reopen } from './decide/reopen.ts';
import { referenceTo } from './record/find.ts';
import type { Run } from './record/run.ts';
import { readSavedPlan, saveRun } from './record/store.ts';
import { reacquireWorkspace, reserving } from './workspace/acquire.ts';
import { followRewrites } from './workspace/history.ts';

/** Makes a run unfinished again, in a sandbox that has its branch as it now is. The caller holds its lock. */
export function reopenRun(run: Run, operation: Operation): Promise<Sandbox> {
  return reserving(run.sandbox.commonDir, operation, async () => {
    const plan = readSavedPlan(run.id);
    const { sandbox, isReused } = await reacquireWorkspace(run, plan, operation);
    const { commit } = await readHead(sandbox.gitDir);
    await assertCanSign(sandbox.gitDir, commit);
    run.sandbox = referenceTo(sandbox);
    await followRewrites(run, commit);
    reopen(run);
    // A run of the first release has no proof among its tasks.
    run.tasks = tasksForPlan(plan, run.tasks, run.options);
    if (isReused) run.newData = 'of-another-plan';
    saveRun(run);
    return sandbox;
  });
}
