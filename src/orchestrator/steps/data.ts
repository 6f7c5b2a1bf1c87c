// A run keeps snapshots of the data that it started with, and of the data that each task at work started with.

import { readHead } from '../../git/refs.ts';
import { down } from '../../sandbox/down.ts';
import type { Sandbox } from '../../sandbox/record/sandbox.ts';
import { deleteSnapshot, listSnapshots, type SnapshotName } from '../../sandbox/snapshots/index.ts';
import { hasCode } from '../../system/errors.ts';
import { notice } from '../../system/operation.ts';
import { stillFailing } from '../decide/red-checks.ts';
import { isDone, nameOf, type Run, type Task } from '../record/run.ts';
import { saveRun } from '../record/store.ts';
import { type BranchState, beginStep, type Context, holderOf, type StackContext } from './context.ts';
import { notingLeftOut } from './left-out.ts';
import { startStack } from './stack.ts';

/** Settles the data that a new run starts with, before its stack first starts. Safe to repeat. */
export async function keepStartingData(context: StackContext, task: Task): Promise<void> {
  const { run, sandbox, operation } = context;
  if (run.newData === undefined) return;
  if (run.newData === 'of-another-plan') {
    beginStep(context, task, "Setting the last plan's data aside");
    const name = `before-${run.id}${run.reopened ? `-${run.reopened}` : ''}`;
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

/** Records the files, the data and the stack that a task's work in this sandbox begins with. */
export async function noteStart(context: Context, task: Task): Promise<NonNullable<Task['start']>> {
  const { run, agent } = context;
  if (task.checkpoint === undefined && !context.main) {
    const wasStarted = context.applied !== undefined;
    task.checkpoint = (await branchState(context, task)).checkpoint;
    if (wasStarted && !context.applied) await startStack(context, task);
  }
  const services = context.sandbox.services.map(({ name }) => name);
  const failing = stillFailing(run).map(({ check }) => check);
  task.start = { commit: agent.git.base, tree: await agent.git.tree(), services, failing };
  task.status = 'running';
  return task.start;
}

/** Saves the data of the run's own sandbox, once for all the tasks that start from the same commit. */
export function branchState(main: Context, task: Task): Promise<BranchState> {
  main.branchState ??= saveBranchState(main, task);
  return main.branchState;
}

async function saveBranchState(main: Context, task: Task): Promise<BranchState> {
  const { run, sandbox } = main;
  // That task's agent or its verification may have changed the data since.
  const holder = holderOf(run);
  if (holder?.start) return { commit: holder.start.commit, checkpoint: holder.checkpoint };
  const { commit } = await readHead(sandbox.gitDir);
  if (run.options.checkpointData === false) return { commit };
  beginStep(main, task, `${nameOf(task)}: saving the data`);
  return { commit, checkpoint: await save(main, { name: unusedCheckpoint(run), group: run.id }) };
}

/** Saving replaces the snapshot of that name, so a run never has more than its tasks need at once. */
function unusedCheckpoint({ tasks }: Run): string {
  for (let number = 1; ; number++) {
    const name = number === 1 ? 'checkpoint' : `checkpoint-${number}`;
    if (!tasks.some((task) => task.checkpoint === name && !isDone(task))) return name;
  }
}

/** Where the engine can't pause the stack, it is taken down for the copy, and left so. */
async function save(context: StackContext, snapshot: SnapshotName): Promise<string | null> {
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
async function saveData(context: StackContext, snapshot: SnapshotName): Promise<string | null> {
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
