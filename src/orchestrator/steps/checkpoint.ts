// A run keeps one snapshot: the data as it was before the work that is now uncommitted.
import type { Sandbox } from '../../sandbox/record/sandbox.ts';
import {
  deleteSnapshot,
  listSnapshots,
  restoreSnapshot,
  saveSnapshot,
} from '../../sandbox/snapshots/index.ts';
import { hasCode } from '../../system/errors.ts';
import { notice } from '../../system/operation.ts';
import { nameOf, type Run, type Task } from '../record/run.ts';
import { requireApproval } from './approval.ts';
import { begin, type Context } from './context.ts';

const NAME = 'checkpoint';

export async function saveCheckpoint(context: Context, task: Task): Promise<void> {
  const { run, sandbox, operation } = context;
  if (!run.options.checkpointData || task.checkpointed) return;
  begin(context, `${nameOf(task)}: saving the data`);
  try {
    await saveSnapshot(sandbox, { name: NAME, group: run.id, replace: true, signal: operation.signal });
    task.checkpointed = true;
  } catch (error) {
    if (!hasCode(error, 'no-data')) throw error;
    notice(operation, {
      code: 'no-data',
      subject: sandbox.name,
      message: 'The stack has no volumes, so there is no data to save',
    });
  }
}

export async function restoreCheckpoint(context: Context, task: Task): Promise<void> {
  if (!task.checkpointed) return;
  begin(context, `${nameOf(task)}: restoring the data`);
  await restoreSnapshot(context.sandbox, {
    name: NAME,
    group: context.run.id,
    // The discarded work may have changed an ignored file, such as `.env`.
    approve: async (stack) => requireApproval(context, stack),
    ...context.operation,
  });
}

export async function dropCheckpoint(run: Run, project: Pick<Sandbox, 'commonDir'>): Promise<void> {
  if (!run.options.checkpointData) return;
  for (const { name, group } of await listSnapshots(project, { group: run.id })) {
    await deleteSnapshot(project, { name, group });
  }
}
