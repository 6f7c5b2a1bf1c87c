// Only the holder of a run's lock writes its record, so others leave their answers in its inbox.
// An answer's file is named after the escalation and never replaced, so it is applied exactly once.
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { hasCode } from '../../system/errors.ts';
import { withLock } from '../../system/lock.ts';
import type { Operation } from '../../system/operation.ts';
import { readState, writeState } from '../../system/state-file.ts';
import { applyAnswer } from '../decide/escalations.ts';
import { readAnswer } from '../decide/typed-answer.ts';
import { type Answer, clearProgress, type Escalation, type Run } from '../record/run.ts';
import { readRun, runHolder, runPath } from '../record/store.ts';

/** Version 1 held the text as it was typed. */
const VERSION = 2;
const POLL_MS = 100;

/** Returns false if the escalation already has an answer. */
export function postAnswer(run: Run, { id }: Escalation, answer: Answer): Promise<boolean> {
  const path = runPath(run.id, 'inbox', `${id}.json`);
  return withLock(`inbox-${run.id}`, {}, () => {
    if (existsSync(path)) return false;
    writeState(path, VERSION, { answer });
    return true;
  });
}

/**
 * Waits until the holder of the run's lock has taken every answer, or has gone. One that is already stopping takes
 * none, and its question can be seen for as long as that lasts.
 */
export async function waitForInbox(id: string, { signal }: Operation): Promise<void> {
  while (runHolder(id) !== undefined) {
    const run = readRun(id);
    if (!run || !takeAnswers(run)) return;
    await sleep(POLL_MS, undefined, { signal });
  }
}

/** Returns the run with the answers in its inbox applied. */
export function withInbox(before: Run): Run {
  if (!before.tasks.some(({ escalation }) => escalation)) return before;
  const run = structuredClone(before);
  takeAnswers(run);
  return run;
}

/** The same in place. Returns whether there was any. */
export function takeAnswers(run: Run): boolean {
  let hasChanged = false;
  for (const task of run.tasks) {
    const { escalation } = task;
    const path = escalation && runPath(run.id, 'inbox', `${escalation.id}.json`);
    const message = path && readState<{ answer: Answer | string }>(path, VERSION);
    if (!message) continue;
    hasChanged = true;
    try {
      applyAnswer(run, readAnswer(message.answer, escalation), escalation);
    } catch (error) {
      // Other agents have spent the new budget since it was given, so the task asks again.
      if (!hasCode(error, 'answer-invalid')) throw error;
      clearProgress(task);
    }
  }
  return hasChanged;
}
