// Only the holder of a run's lock writes its record, so others leave their answers in its inbox.
// An answer's file is named after the escalation and never replaced, so it is applied exactly once.
import { existsSync } from 'node:fs';
import { withLock } from '../../system/lock.ts';
import { readState, writeState } from '../../system/state-file.ts';
import { withAnswer } from '../decide/escalations.ts';
import { readAnswer } from '../decide/typed-answer.ts';
import { type Answer, type Escalation, escalationOf, type Run } from '../record/run.ts';
import { runPath } from '../record/store.ts';

/** Version 1 held the text as it was typed. */
const VERSION = 2;

/** Returns false if the escalation already has an answer. */
export function postAnswer(run: Run, { id }: Escalation, answer: Answer): Promise<boolean> {
  const path = runPath(run.id, 'inbox', `${id}.json`);
  return withLock(`inbox-${run.id}`, {}, () => {
    if (existsSync(path)) return false;
    writeState(path, VERSION, { answer });
    return true;
  });
}

/** Returns the run with the answers in its inbox applied. */
export function withInbox(run: Run): Run {
  const escalation = escalationOf(run);
  const path = escalation && runPath(run.id, 'inbox', `${escalation.id}.json`);
  const message = path && readState<{ answer: Answer | string }>(path, VERSION);
  return message ? withInbox(withAnswer(run, readAnswer(message.answer, escalation))) : run;
}
