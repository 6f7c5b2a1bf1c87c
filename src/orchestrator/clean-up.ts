// `down --all` and `prune --merged`, which leave the sandboxes of runs alone.
import * as cleanUp from '../sandbox/clean-up.ts';
import type { Sandbox } from '../sandbox/record/sandbox.ts';
import { isRunOf } from './record/find.ts';
import type { Run } from './record/run.ts';
import { allRuns, runHolder } from './record/store.ts';
import { isScratchOf } from './workspace/scratch.ts';

export function downAll(options?: cleanUp.DownAllOptions): Promise<Sandbox[]> {
  return cleanUp.downAll((sandbox) => {
    const run = unfinishedRunsIn(sandbox).find(({ id }) => runHolder(id) !== undefined);
    return run && `Run ${run.id} is at work in it`;
  }, options);
}

/** A run that waits for a person needs its sandbox too. */
export function pruneMerged(options?: cleanUp.PruneMergedOptions): Promise<cleanUp.PrunedMerged[]> {
  return cleanUp.pruneMerged((sandbox) => {
    const [run] = unfinishedRunsIn(sandbox);
    return run && `It has an unfinished run, ${run.id}`;
  }, options);
}

function unfinishedRunsIn(sandbox: Sandbox): Run[] {
  return allRuns().filter((run) => !run.outcome && (isRunOf(sandbox, run) || isScratchOf(sandbox, run)));
}
