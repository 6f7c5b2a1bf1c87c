import { closeSync, openSync, readSync, statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { maskAll, secretMask } from '../sandbox/trust/secrets/mask.ts';
import { unlessMissing } from '../system/files.ts';
import type { Operation, ProgressEvent } from '../system/operation.ts';
import { parseObject } from '../system/state-file.ts';
import { findRun, type RunSelector, runById } from './record/find.ts';
import { runHolder, runPath } from './record/store.ts';
import type { RunSummary } from './record/summary.ts';
import { runStatus } from './status.ts';
import type { RunEvent } from './steps/context.ts';

const PAGE_BYTES = 1024 * 1024;
const POLL_MS = 200;

type StopEvent = { type: 'run-stopped' } & Pick<RunSummary, 'status' | 'paused' | 'error'>;

/** A line of a run's `events.jsonl`. */
export type LoggedEvent = (ProgressEvent | RunEvent | StopEvent) & { at: string };

export interface RunEventsOptions extends RunSelector, Operation {
  /** Keeps reading until no process drives the run. */
  follow?: boolean;
  /** Reading waits for a promise that it returns. */
  onEntry: (event: LoggedEvent) => unknown;
}

/** Passes on a run's events from its start, and returns the run as it then is. */
export async function streamRunEvents(options: RunEventsOptions): Promise<RunSummary> {
  const { follow, signal, onEntry } = options;
  const { id } = await findRun(options, 'latest');
  for (let from = 0; ; ) {
    signal?.throwIfAborted();
    // This is read first, so that the last events of a run that stops meanwhile are still passed on.
    const mayGrow = follow && runHolder(id) !== undefined;
    const { events, next } = readRunEvents(id, { from });
    for (const event of events) await onEntry(event);
    if (next === from && !mayGrow) return runStatus({ run: id });
    if (next === from) await sleep(POLL_MS, undefined, { signal });
    from = next;
  }
}

/**
 * A page of a run's events, with secrets masked. `from` is the `next` of the page before, or if it is negative,
 * that many bytes before the end.
 */
export function readRunEvents(name: string, { from = 0 } = {}): { events: LoggedEvent[]; next: number } {
  const run = runById(name);
  const path = runPath(run.id, 'events.jsonl');
  const size = unlessMissing(() => statSync(path).size) ?? 0;
  const start = from < 0 ? Math.max(0, size + from) : from;
  if (start >= size) return { events: [], next: start };

  const page = Buffer.alloc(Math.min(PAGE_BYTES, size - start));
  const file = openSync(path, 'r');
  try {
    readSync(file, page, { position: start });
  } finally {
    closeSync(file);
  }
  // A last line without its end is still being written, unless it fills the page.
  const length = page.lastIndexOf('\n') + 1 || (page.length === PAGE_BYTES ? PAGE_BYTES : 0);
  const entries = page.toString('utf8', 0, length).split('\n').map(parseObject);
  // Part of a line is no event.
  const events = entries.filter((entry) => typeof entry?.at === 'string') as unknown as LoggedEvent[];
  return { events: maskAll(events, secretMask(run.sandbox)), next: start + length };
}
