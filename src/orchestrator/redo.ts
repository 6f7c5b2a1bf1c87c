import { KtrdrError } from '../system/errors.ts';
import { redo } from './decide/reopen.ts';
import { postAdvice } from './record/advice.ts';
import { findRun, findTask } from './record/find.ts';
import { withOptions } from './record/options.ts';
import { isDone, nameOf, type Run, type Task } from './record/run.ts';
import { saveRun } from './record/store.ts';
import type { RunSummary } from './record/summary.ts';
import { reopenRun } from './reopen.ts';
import { type ContinueOptions, resumeOn, withLockedRun } from './resume.ts';
import type { Runtime } from './steps/context.ts';
import { DOCKER_RUNTIME } from './steps/drive.ts';

export interface RedoOptions extends ContinueOptions {
  task: string;
  /** What to change. */
  advice?: string;
}

/** Has a fresh agent change a finished task's work, in a new commit on top of the branch, and verifies that. */
export function redoTask(options: RedoOptions): Promise<RunSummary> {
  return redoOn(DOCKER_RUNTIME, options);
}

export async function redoOn(
  runtime: Runtime,
  { task: name, advice, ...options }: RedoOptions,
): Promise<RunSummary> {
  const found = await findRun(options, 'latest');
  await withLockedRun(found, async (run) => {
    const { id } = assertCanRedo(run, findTask(run, name));
    // A person who reviews a run halfway has not asked for the rest of it.
    const hasTasksLeft = !run.outcome && run.tasks.some((task) => task.kind === 'task' && !isDone(task));
    run.options = withOptions(run.options, options);
    run.options.pauseAfter = hasTasksLeft ? id : undefined;
    await reopenRun(run, options);
    if (advice?.trim()) postAdvice(run, { text: advice.trim(), task: id });
    redo(run, findTask(run, id));
    saveRun(run);
  });
  return resumeOn(runtime, { ...options, run: found.id });
}

function assertCanRedo(run: Run, task: Task): Task {
  if (task.kind !== 'task') {
    const hint = `Name a task of the plan. To prove the branch again: ktrdr orchestrator finish ${run.id}`;
    throw new KtrdrError('usage', `The ${nameOf(task)} is a test, and has no work to redo`, { hint });
  }
  const unfinished = run.outcome
    ? undefined
    : run.tasks.find((one) => !isDone(one) && (one === task || one.start));
  if (!unfinished) return task;
  throw new KtrdrError('run-unfinished', `${nameOf(unfinished)} of run ${run.id} is not finished`, {
    hint: `Continue with 'ktrdr orchestrator resume ${run.id}'. 'ktrdr orchestrator tell' gives its next attempt your advice.`,
  });
}
