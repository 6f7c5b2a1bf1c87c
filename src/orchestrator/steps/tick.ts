// A task's commit ticks it in the plan. The tick is written before the work is verified, so that what is committed is
// what was checked, and it is taken back unless that commit is made.
import { rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { committedText } from '../../git/repository.ts';
import { hasCode, messageOf } from '../../system/errors.ts';
import { writeAtomic } from '../../system/files.ts';
import { readState, writeState } from '../../system/state-file.ts';
import { tickedBytes } from '../plan/load.ts';
import { addWarning, type Run, type Task } from '../record/run.ts';
import { attemptPath } from '../record/store.ts';
import type { Context } from './context.ts';
import { contentOf, planFilesInSandbox } from './plan-guard.ts';

const VERSION = 1;

interface Tick {
  folder: string;
  file: string;
  before: string;
  after: string;
}

/** `work` gets the plan's path in the sandbox, if the tick has changed that file. */
export async function withTick<T>(
  context: Context,
  task: Task,
  work: (ticked?: string) => Promise<T>,
): Promise<T> {
  const tick = await prepareTick(context, task);
  if (!tick) return work();
  writeState(attemptPath(context.run, task, 'tick.json'), VERSION, tick);
  try {
    overwrite(tick, tick.after);
    return await work(tick.file);
  } finally {
    undoUncommittedTick(context.run, task);
  }
}

/** A person's edit since the tick is left alone. */
export function undoUncommittedTick(run: Run, task: Task): void {
  const path = attemptPath(run, task, 'tick.json');
  const tick = readState<Tick>(path, VERSION);
  if (!tick) return;
  if (task.status !== 'completed' && contentOf(tick.folder, tick.file) === tick.after)
    overwrite(tick, tick.before);
  rmSync(path);
}

async function prepareTick({ plan, sandbox }: Context, task: Task): Promise<Tick | undefined> {
  const [file] = planFilesInSandbox(sandbox, { ...plan, documents: [] });
  if (!file || task.kind !== 'task' || !task.start) return undefined;
  const before = contentOf(sandbox.path, file);
  // That tree also has a new plan that the first commit will add, and none that git ignores.
  if (
    before === null ||
    (await committedText({ gitDir: sandbox.gitDir }, file, task.start.tree)) === undefined
  )
    return undefined;
  try {
    const after = tickedBytes(join(sandbox.path, file), plan, task).toString('latin1');
    return after === before ? undefined : { folder: sandbox.path, file, before, after };
  } catch (error) {
    // The sandbox's copy may be an older draft than the plan that is run.
    if (!hasCode(error, 'plan-no-tasks', 'plan-unclear-task', 'plan-invalid', 'not-text')) throw error;
    addWarning(task, `It is not ticked in the plan: ${messageOf(error)}`);
    return undefined;
  }
}

function overwrite({ folder, file }: Tick, bytes: string): void {
  const path = join(folder, file);
  writeAtomic(path, Buffer.from(bytes, 'latin1'), statSync(path).mode);
}
