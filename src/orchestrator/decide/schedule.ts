import { isDone, type Task } from '../record/run.ts';

/**
 * The tasks to start now, each with its sandbox. A sandbox takes one task at a time, so the number of
 * sandboxes limits how many run at once. A task that waits for a person keeps its sandbox.
 */
export function schedule(
  tasks: Task[],
  sandboxes: string[],
  active: Task[],
): { task: Task; sandbox: string }[] {
  const done = new Set(tasks.filter(isDone).map(({ id }) => id));
  const ready = tasks.filter((task) => !isDone(task) && task.dependsOn.every((id) => done.has(id)));
  const free = sandboxes.filter((id) => ![...ready, ...active].some((task) => task.sandbox === id));
  return ready.flatMap((task) => {
    const sandbox = task.escalation || active.includes(task) ? undefined : (task.sandbox ?? free.shift());
    return sandbox ? { task, sandbox } : [];
  });
}
