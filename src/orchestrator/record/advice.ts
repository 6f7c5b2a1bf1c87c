// Advice waits in a run's inbox until a task's record has it. Its file stays, so a crash neither loses nor repeats it.
import { listFolder, uniqueSuffix } from '../../system/files.ts';
import { readState, writeState } from '../../system/state-file.ts';
import { timestamp } from '../../system/text.ts';
import type { Advice, Run, Task } from './run.ts';
import { runPath } from './store.ts';

const VERSION = 1;

export function postAdvice(run: Run, advice: Omit<Advice, 'id'>): void {
  const id = `${timestamp()}-${uniqueSuffix()}`;
  writeState(runPath(run.id, 'inbox', 'advice', `${id}.json`), VERSION, { id, ...advice });
}

/** Moves the advice that is for this task, or for any, into its record. Returns that advice. */
export function takeAdvice(run: Run, task: Task): Advice[] {
  const taken = waitingAdvice(run).filter((advice) => (advice.task ?? task.id) === task.id);
  if (taken.length > 0) task.advice = [...(task.advice ?? []), ...taken];
  return taken;
}

/** Oldest first. */
export function waitingAdvice(run: Run): Advice[] {
  const folder = runPath(run.id, 'inbox', 'advice');
  const taken = new Set(run.tasks.flatMap(({ advice = [] }) => advice.map(({ id }) => `${id}.json`)));
  return listFolder(folder)
    .filter((file) => file.endsWith('.json') && !taken.has(file))
    .sort()
    .flatMap((file) => readState<Advice>(`${folder}/${file}`, VERSION) ?? []);
}
