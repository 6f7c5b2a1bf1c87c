// Saves, restores and deletes a run's snapshots.
import { basename, isAbsolute, relative } from 'node:path';
import { down } from '../../sandbox/down.ts';
import type { ResetOptions } from '../../sandbox/reset-data.ts';
import { deleteSnapshot, listSnapshots, type SnapshotName } from '../../sandbox/snapshots/index.ts';
import { hasCode } from '../../system/errors.ts';
import { isInside } from '../../system/files.ts';
import { notice, type Operation } from '../../system/operation.ts';
import { describeLeftOut } from '../record/format.ts';
import type { Run } from '../record/run.ts';
import { allRuns } from '../record/store.ts';
import { mayBeReopened } from '../workspace/history.ts';
import type { StackContext } from './context.ts';

/** A task's snapshot has a name that begins with this. It is hidden from the user, and ends with the run. */
export const CHECKPOINT = 'checkpoint';

/** Returns the name, or null if there is no data. Where the engine can't pause the stack, that is left down. */
export async function saveData(context: StackContext, name: string): Promise<string | null> {
  try {
    return await save(context, name);
  } catch (error) {
    if (!hasCode(error, 'pause-unsupported')) throw error;
    context.applied = undefined;
    await down(context.sandbox, { signal: context.operation.signal });
    return save(context, name);
  }
}

/** Only a checkpoint is replaced. Any other that exists is from before a crash. */
async function save(context: StackContext, name: string): Promise<string | null> {
  const snapshot = snapshotName(context.run, name);
  const replace = snapshot.group !== undefined;
  try {
    await context.runtime.saveSnapshot(context.sandbox, { ...snapshot, replace, ...notingLeftOut(context) });
  } catch (error) {
    if (hasCode(error, 'no-data')) return null;
    if (!hasCode(error, 'snapshot-exists')) throw error;
  }
  return name;
}

/** Takes the data back to one of the run's snapshots, or with null, to none. The stack may be left stopped. */
export async function restoreData(
  context: StackContext,
  name: string | null,
  options: Omit<ResetOptions, 'snapshot'>,
): Promise<void> {
  const snapshot = name === null ? undefined : snapshotName(context.run, name);
  await context.runtime.resetData(context.sandbox, { ...options, snapshot, ...notingLeftOut(context) });
  if (snapshot) context.applied &&= {};
}

/**
 * Deletes the checkpoints of a run that has ended. Its starting data stays while `redo` or `finish` may prove its
 * branch again, so this also deletes that of the project's earlier runs, once they no longer need it.
 */
export async function deleteSnapshots({ id, sandbox }: Run): Promise<void> {
  for (const { name, group } of await listSnapshots(sandbox, { group: id }))
    await deleteSnapshot(sandbox, { name, group });
  const ended = allRuns().filter(({ outcome }) => outcome);
  for (const { name } of await listSnapshots(sandbox)) {
    const run = ended.find(({ startingData }) => startingData === name);
    if (run && !(await mayBeReopened(run))) await deleteSnapshot(sandbox, { name });
  }
}

function snapshotName({ id }: Run, name: string): SnapshotName {
  return name.startsWith(CHECKPOINT) ? { name, group: id } : { name };
}

/** The operation for a snapshot or a restore. It records the data that the copy lacks, and tells the user once. */
function notingLeftOut({ run, operation }: StackContext): Operation {
  // The report must hold no path of this machine.
  const shorten = (name: string) => {
    if (!isAbsolute(name)) return name;
    return isInside(run.sandbox.path, name) ? relative(run.sandbox.path, name) : basename(name);
  };
  return {
    signal: operation.signal,
    onEvent(event) {
      if (event.type !== 'notice' || event.code !== 'copy-incomplete') return;
      for (const name of event.subject.split(',').map(shorten)) {
        if (run.leftOut?.includes(name)) continue;
        run.leftOut = [...(run.leftOut ?? []), name];
        const hint = 'Keep data in a volume, or in a mounted folder of its own that git ignores.';
        notice(operation, { code: 'data-not-reset', subject: name, message: describeLeftOut(name), hint });
      }
    },
  };
}
