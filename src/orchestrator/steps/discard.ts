import { dropRescuedWork } from '../../git/checkout.ts';
import { rescueWork } from '../../git/rescue.ts';
import { step } from '../../system/operation.ts';
import { planFilesIn } from '../plan/load.ts';
import { nameOf, type Task } from '../record/run.ts';
import { saveRun } from '../record/store.ts';
import { restoreCheckpoint } from './checkpoint.ts';
import { begin, type Context } from './context.ts';
import { openStack } from './stack.ts';

/** Takes the code and the data back to before a task's work, which is rescued first. It is safe to repeat. */
export async function discardWork(context: Context, task: Task): Promise<void> {
  const { run, plan, sandbox, agent, operation } = context;
  begin(context, `${nameOf(task)}: setting its work aside`);
  await agent.git.sync();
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
  context.appliedTree = undefined;
  context.committedTree = undefined;
  await openStack(context);
}
