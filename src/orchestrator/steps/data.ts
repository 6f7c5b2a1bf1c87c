// Which data a run keeps: what it started with, and what each task at work started with.
import { readHead } from '../../git/refs.ts';
import { notice } from '../../system/operation.ts';
import { stillFailing } from '../decide/red-checks.ts';
import { isDone, nameOf, type Run, type Task } from '../record/run.ts';
import { saveRun } from '../record/store.ts';
import { type BranchState, beginStep, type Context, holderOf, type StackContext } from './context.ts';
import { CHECKPOINT, restoreData, saveData } from './snapshots.ts';
import { startStack } from './stack.ts';

/** Saves the data that a new run finds, or sets it aside, before its stack first starts. Safe to repeat. */
export async function keepStartingData(context: StackContext, task: Task): Promise<void> {
  const { run } = context;
  if (run.newData === undefined) return;
  if (run.newData === 'of-another-plan') {
    beginStep(context, task, "Setting the last plan's data aside");
    await setDataAside(context);
  } else if (run.options.checkpointData !== false) {
    beginStep(context, task, 'Saving the starting data');
    run.startingData = await saveData(context, `start-${run.id}`);
  }
  run.newData = undefined;
  saveRun(run);
}

async function setDataAside(context: StackContext): Promise<void> {
  const { run, sandbox, operation } = context;
  const name = `before-${run.id}${run.reopened ? `-${run.reopened}` : ''}`;
  if (!(await saveData(context, name))) return;
  const message = `The data that the last plan left in ${sandbox.name} is now the snapshot ${name}`;
  const hint = `If you don't need it: ktrdr sandbox snapshot delete ${name}`;
  notice(operation, { code: 'data-set-aside', subject: name, message, hint });
  await restoreData(context, null, { emptyFolders: true });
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
  return { commit, checkpoint: await saveData(main, unusedCheckpoint(run)) };
}

/** Saving replaces the snapshot of that name, so a run never has more than its tasks need at once. */
function unusedCheckpoint({ tasks }: Run): string {
  for (let number = 1; ; number++) {
    const name = number === 1 ? CHECKPOINT : `${CHECKPOINT}-${number}`;
    if (!tasks.some((task) => task.checkpoint === name && !isDone(task))) return name;
  }
}
