// What taking up finished work again does to a run's record.
import { clearProgress, isDone, type Run, type Task } from '../record/run.ts';

/** Leaves the run with its proof to do, at least. What it gave up on stays undone. */
export function reopen(run: Run): void {
  if (run.outcome) {
    for (const task of run.tasks.filter((one) => !isDone(one))) {
      const wasDone = task.kind === 'task' && task.attempts.some(({ outcome }) => outcome === 'passed');
      task.status = wasDone ? 'completed' : 'skipped';
    }
    run.outcome = undefined;
    run.reopened = (run.reopened ?? 0) + 1;
    for (const task of run.tasks)
      task.start = task.checkpoint = task.tested = task.discard = task.moving = task.merge = undefined;
  }
  run.error = undefined;
  for (const task of run.tasks) if (task.kind === 'proof' && task.status !== 'pending') repeat(task);
}

/** Has a finished task run again, on top of the branch. */
export function redo(run: Run, task: Task): void {
  repeat(task);
  repeatTests(run.tasks);
}

/** New work voids every test that has passed, and needs a proof even if the last was skipped. */
export function repeatTests(tasks: Task[]): void {
  for (const task of tasks) {
    if (task.kind === 'proof' ? isDone(task) : task.kind !== 'task' && task.status === 'completed')
      repeat(task);
  }
}

function repeat(task: Task): void {
  clearProgress(task);
  task.status = 'pending';
  task.sandbox = task.start = task.checkpoint = undefined;
  task.repeatedAfter = task.attempts.length;
}
