import { setTimeout as sleep } from 'node:timers/promises';
import { KtrdrError } from '../../system/errors.ts';
import { duration } from '../record/format.ts';
import { type Attempt, nameOf, type Task } from '../record/run.ts';
import { summarize } from '../record/summary.ts';
import { beginStep, type Context, type StackContext } from './context.ts';
import { notify } from './notify.ts';

/** Long enough for a subscription's five-hour limit to pass during a night. */
const API_PATIENCE_MS = 12 * 3600_000;
const WORTH_TELLING_MS = 60_000;

/** Waits out a rate limit or an overload, or stops the run if the API would be unavailable for too long. */
export async function waitForApi(context: Context, task: Task, ms: number): Promise<void> {
  const inARow = task.attempts.slice(task.attempts.findLastIndex(({ retryAt }) => !retryAt) + 1);
  const endOf = ({ startedAt, durationMs }: Attempt) => Date.parse(startedAt) + durationMs;
  const waitedMs = inARow[0] ? Date.now() - endOf(inARow[0]) : 0;
  if (waitedMs + ms > API_PATIENCE_MS) {
    const message =
      ms > waitedMs
        ? `The model's API takes no more requests until ${localTime(ms)}`
        : `The model's API has been busy or unavailable for ${duration(waitedMs)}`;
    throw new KtrdrError('outage', message, { hint: 'It cost no attempt. Wait, or use another credential.' });
  }
  const wasTold = inARow
    .slice(0, -1)
    .some((attempt) => Date.parse(attempt.retryAt ?? '') - endOf(attempt) >= WORTH_TELLING_MS);
  await wait(context, task, `the model's API is busy; waiting ${duration(ms)}`, ms, { wasTold });
}

/** Shows when the wait ends, and tells the user of a long one. */
export async function wait(
  context: StackContext,
  task: Task,
  reason: string,
  ms: number,
  { wasTold = false } = {},
): Promise<void> {
  const { run, sandbox, operation } = context;
  const end = Date.now() + ms;
  beginStep(context, task, `${nameOf(task)}: ${reason} (until ${localTime(ms)})`);
  if (ms >= WORTH_TELLING_MS && !wasTold) await notify(sandbox, 'delayed', summarize(run, true), operation);
  await sleep(Math.max(0, end - Date.now()), undefined, { signal: operation.signal });
}

function localTime(inMs: number): string {
  // Swedish dates are ISO 8601's: 2026-03-01 17:05:00.
  return new Date(Date.now() + inMs).toLocaleString('sv-SE');
}
