// Steering a run from another process. Only the holder of its lock writes its record, so these use its inbox.
import { KtrdrError } from '../system/errors.ts';
import type { Operation } from '../system/operation.ts';
import { postAdvice } from './record/advice.ts';
import { findRun, findTask, type RunSelector } from './record/find.ts';
import { isDone, isFinished, nameOf, type Run } from './record/run.ts';
import { runHolder } from './record/store.ts';
import type { RunSummary } from './record/summary.ts';
import { answerRun } from './resume.ts';
import { runStatus } from './status.ts';
import { requestHalt } from './steps/halt.ts';

export interface TellOptions extends RunSelector, Operation {
  text: string;
  /** Default: the task of the next attempt. */
  task?: string;
}

/** Leaves advice for the next attempt, and for any later one of the same task. The attempt under way goes on. */
export async function tellRun(options: TellOptions): Promise<RunSummary> {
  const text = options.text.trim();
  if (text === '') throw new KtrdrError('usage', 'The advice is empty', { hint: 'Say what to do.' });
  const run = await findRun(options, 'active');
  const task = options.task === undefined ? undefined : findTask(run, options.task);
  if (run.outcome || (task && isDone(task))) {
    const subject = task && !run.outcome ? `${nameOf(task)} is done` : `Run ${run.id} has ${run.outcome}`;
    throw new KtrdrError('run-finished', `${subject}, so no attempt would get the advice`, {
      hint: `To change finished work: ktrdr orchestrator redo ${run.id} --task ${task?.id ?? 'ID'} --advice '...'`,
    });
  }
  postAdvice(run, { text, task: task?.id });
  return runStatus({ run: run.id });
}

/** Interrupts a run as Ctrl-C does, wherever it runs, and returns once it has stopped. `resumeRun` continues it. */
export async function pauseRun(options: RunSelector & Operation = {}): Promise<RunSummary> {
  const run = await findRun(options, 'active');
  assertUnfinished(run);
  if (runHolder(run.id) === undefined) {
    const hint = `Continue it with 'ktrdr orchestrator resume ${run.id}', or give it up with 'ktrdr orchestrator stop ${run.id}'.`;
    throw new KtrdrError('run-not-running', `Run ${run.id} is not running`, { hint });
  }
  await requestHalt(run, 'pause', options);
  return runStatus({ run: run.id });
}

/** Gives a run up, whether or not it is running. Its commits and files stay. */
export async function stopRun(options: RunSelector & Operation = {}): Promise<RunSummary> {
  const found = await findRun(options, 'active');
  assertUnfinished(found);
  await requestHalt(found, 'stop', options);
  const run = await runStatus({ run: found.id });
  return isFinished(run) ? run : answerRun(run.id, { giveUp: true }, options);
}

function assertUnfinished({ id, outcome }: Run): void {
  if (!outcome) return;
  const hint = `See how it ended with 'ktrdr orchestrator status ${id}'.`;
  throw new KtrdrError('run-finished', `Run ${id} has ${outcome} already`, { hint });
}
