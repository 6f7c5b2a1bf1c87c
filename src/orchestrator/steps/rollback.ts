import { dropRescuedWork } from '../../git/checkout.ts';
import { rescueWork } from '../../git/work.ts';
import type { Sandbox } from '../../sandbox/record/sandbox.ts';
import { deleteSnapshot, listSnapshots } from '../../sandbox/snapshots/index.ts';
import { chownForCheckout } from '../../sandbox/worktree/foreign-files.ts';
import { hasCode } from '../../system/errors.ts';
import { notice, step } from '../../system/operation.ts';
import { planFilesIn } from '../plan/load.ts';
import { nameOf, type Run, type Task } from '../record/run.ts';
import { saveRun } from '../record/store.ts';
import { beginStep, type Context } from './context.ts';
import { requireApproval } from './stack.ts';

/** Rescues a task's work, then resets the code and the data to before it. Safe to repeat. */
export async function discardWork(context: Context, task: Task): Promise<void> {
  const { run, plan, sandbox, agent, operation } = context;
  beginStep(context, task, `${nameOf(task)}: setting its work aside`);
  await agent.git.sync();
  await chownForCheckout(sandbox, operation);
  const rescued = await rescueWork(sandbox, sandbox.id);
  if (rescued) {
    task.rescued.push(rescued);
    saveRun(run);
    await dropRescuedWork(sandbox, rescued, planFilesIn(sandbox.path, plan));
    step(operation, `✓ ${nameOf(task)}: the discarded work is in ${rescued}`);
  }
  await restoreCheckpoint(context, task);

  if (task.discard === 'skip') task.status = 'skipped';
  Object.assign(task, { discard: undefined, start: undefined } satisfies Partial<Task>);
  context.applied = undefined;
  saveRun(run);
}

/** A run keeps one snapshot: the data as it was before the work that is now uncommitted. */
export async function saveCheckpoint(context: Context, task: Task): Promise<void> {
  const { run, sandbox, runtime, operation } = context;
  if (!run.options.checkpointData || task.checkpoint) return;
  beginStep(context, task, `${nameOf(task)}: saving the data`);
  try {
    const name = 'checkpoint';
    await runtime.saveSnapshot(sandbox, { name, group: run.id, replace: true, signal: operation.signal });
    task.checkpoint = name;
  } catch (error) {
    if (!hasCode(error, 'no-data')) throw error;
    const message = 'The stack has no volumes, so there is no data to save';
    notice(operation, { code: 'no-data', subject: sandbox.name, message });
  }
}

async function restoreCheckpoint(context: Context, task: Task): Promise<void> {
  if (!task.checkpoint) return;
  beginStep(context, task, `${nameOf(task)}: restoring the data`);
  await context.runtime.restoreSnapshot(context.sandbox, {
    name: task.checkpoint,
    group: context.run.id,
    // The discarded work may have changed an ignored file, such as `.env`.
    approve: async (stack) => requireApproval(context, task, stack),
    ...context.operation,
  });
}

export async function deleteCheckpoints(run: Run, project: Pick<Sandbox, 'commonDir'>): Promise<void> {
  if (!run.options.checkpointData) return;
  for (const { name, group } of await listSnapshots(project, { group: run.id })) {
    await deleteSnapshot(project, { name, group });
  }
}
