// Another process pauses or stops a run by leaving a file in its inbox. A signal would reach all runs of the process.
import { existsSync, rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { hasCode, KtrdrError } from '../../system/errors.ts';
import { type Operation, progress } from '../../system/operation.ts';
import { writeState } from '../../system/state-file.ts';
import { withAnswer } from '../decide/escalations.ts';
import { sandboxOf } from '../record/find.ts';
import type { Run } from '../record/run.ts';
import { runHolder, runPath } from '../record/store.ts';
import { type RunSummary, summarize } from '../record/summary.ts';
import type { RunEvent } from './context.ts';
import { recordStop } from './stop.ts';

const VERSION = 1;
const POLL_MS = 100;
const RESPONSE_MS = 30_000;
const HALTS = ['stop', 'pause'] as const;

type Halt = (typeof HALTS)[number];

/** Drives a run with `work`, and aborts that when another process asks. The run is then returned, and nothing thrown. */
export async function obeyingHalts(
  run: Run,
  caller: Operation<RunEvent>,
  work: (operation: Operation<RunEvent>) => Promise<RunSummary>,
): Promise<RunSummary> {
  const halted = new AbortController();
  const received = new Set<Halt>();
  // These were left for an earlier process. A request that still stands is posted again.
  takeHalts(run);
  run.paused = undefined;
  const timer = setInterval(() => {
    for (const halt of takeHalts(run)) received.add(halt);
    if (received.size === 0) return;
    run.paused = true;
    halted.abort();
  }, POLL_MS);
  try {
    const signal = caller.signal ? AbortSignal.any([caller.signal, halted.signal]) : halted.signal;
    return await work({ signal, onEvent: caller.onEvent });
  } catch (error) {
    if (received.size === 0 || !hasCode(error, 'interrupted')) throw error;
    if (!received.has('stop')) return summarize(run);
    return await recordStop(withAnswer(run, { giveUp: true }), sandboxOf(run), caller);
  } finally {
    clearInterval(timer);
  }
}

function takeHalts({ id }: Run): Halt[] {
  const halts = HALTS.filter((halt) => existsSync(runPath(id, 'inbox', halt)));
  for (const halt of halts) rmSync(runPath(id, 'inbox', halt), { force: true });
  return halts;
}

/** Returns once the process that drives the run, if there is one, has let go of it. */
export async function requestHalt({ id }: Run, halt: Halt, operation: Operation): Promise<void> {
  const [pid, path] = [runHolder(id), runPath(id, 'inbox', halt)];
  if (pid === undefined) return;
  progress(operation, `Waiting for run ${id} to ${halt}...`);
  try {
    for (let postedAt = Date.now(); runHolder(id) === pid; ) {
      if (!existsSync(path)) {
        writeState(path, VERSION, {});
        postedAt = Date.now();
      } else if (Date.now() - postedAt > RESPONSE_MS) {
        const hint = `If it is suspended, continue it. Otherwise interrupt it with: kill -INT ${pid}`;
        throw new KtrdrError('run-active', `Process ${pid}, which runs ${id}, does not respond`, { hint });
      }
      await sleep(POLL_MS, undefined, { signal: operation.signal });
    }
  } finally {
    rmSync(path, { force: true });
  }
}
