// A run keeps two snapshots: the data that it started with, and the data that the current task started with.

import { down } from '../../sandbox/down.ts';
import type { Sandbox } from '../../sandbox/record/sandbox.ts';
import { deleteSnapshot, listSnapshots, type SnapshotName } from '../../sandbox/snapshots/index.ts';
import { hasCode } from '../../system/errors.ts';
import { notice } from '../../system/operation.ts';
import { nameOf, type Run, type Task } from '../record/run.ts';
import { saveRun } from '../record/store.ts';
import { beginStep, type Context } from './context.ts';
import { notingLeftOut } from './left-out.ts';
import { startStack } from './stack.ts';

/** Settles the data that a new run starts with, before its stack first starts. Safe to repeat. */
export async function keepStartingData(context: Context, task: Task): Promise<void> {
  const { run, sandbox, operation } = context;
  if (run.newData === undefined) return;
  if (run.newData === 'of-another-plan') {
    beginStep(context, task, "Setting the last plan's data aside");
    const name = `before-${run.id}`;
    if (await save(context, { name })) {
      const message = `The data that the last plan left in ${sandbox.name} is now the snapshot ${name}`;
      const hint = `If you don't need it: ktrdr sandbox snapshot delete ${name}`;
      notice(operation, { code: 'data-set-aside', subject: name, message, hint });
      await context.runtime.resetData(sandbox, { emptyFolders: true, signal: operation.signal });
    }
  } else if (run.options.checkpointData !== false) {
    beginStep(context, task, 'Saving the starting data');
    run.startingData = await save(context, { name: 'start', group: run.id });
  }
  run.newData = undefined;
  saveRun(run);
}

export async function saveCheckpoint(context: Context, task: Task): Promise<void> {
  const { run } = context;
  if (run.options.checkpointData === false || task.checkpoint !== undefined) return;
  beginStep(context, task, `${nameOf(task)}: saving the data`);
  const wasStarted = context.applied !== undefined;
  task.checkpoint = await save(context, { name: 'checkpoint', group: run.id });
  if (wasStarted && !context.applied) await startStack(context, task);
}

/** Where the engine can't pause the stack, it is taken down for the copy, and left so. */
async function save(context: Context, snapshot: SnapshotName): Promise<string | null> {
  try {
    return await saveData(context, snapshot);
  } catch (error) {
    if (!hasCode(error, 'pause-unsupported')) throw error;
    context.applied = undefined;
    await down(context.sandbox, { signal: context.operation.signal });
    return saveData(context, snapshot);
  }
}

/** Returns the snapshot's name, or null if there is no data. Only a run's own snapshots are replaced. */
async function saveData(context: Context, snapshot: SnapshotName): Promise<string | null> {
  try {
    const replace = snapshot.group !== undefined;
    await context.runtime.saveSnapshot(context.sandbox, { ...snapshot, replace, ...notingLeftOut(context) });
  } catch (error) {
    if (hasCode(error, 'no-data')) return null;
    if (!hasCode(error, 'snapshot-exists')) throw error;
  }
  return snapshot.name;
}

export async function deleteCheckpoints(run: Run, project: Pick<Sandbox, 'commonDir'>): Promise<void> {
  for (const { name, group } of await listSnapshots(project, { group: run.id })) {
    await deleteSnapshot(project, { name, group });
  }
}
