// A run in the background is `ktrdr orchestrator resume` with no terminal, so it outlives whatever started it.
import { closeSync, openSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ErrorCode } from '../system/error-codes.ts';
import { KtrdrError } from '../system/errors.ts';
import { homePath, readText, unlessMissing } from '../system/files.ts';
import type { Operation } from '../system/operation.ts';
import { type Command, exitStatus, start } from '../system/process.ts';
import { isObject, parseObject } from '../system/state-file.ts';
import { readRunEvents } from './logs.ts';
import { findRun } from './record/find.ts';
import { lockRun, readRun, runHolder, runPath } from './record/store.ts';
import type { RunSummary } from './record/summary.ts';
import { runStatus } from './status.ts';
import { type RunEvent, STARTING_AGENT } from './steps/context.ts';

const POLL_MS = 50;

/** The bundle puts this file in `dist/chunks/`. */
const ownCli = (): Command => ({
  program: process.execPath,
  args: [join(import.meta.dirname, '..', 'cli.js')],
});

export interface DetachOption {
  /** Continues in a background process, and returns the run once that has started it. */
  detach?: boolean;
}

/**
 * Returns once the run has its agent's container, so that a missing credential shows before the person walks away,
 * or once it has stopped again. Throws the error if it can't start. An abort ends only the wait.
 */
export async function resumeInBackground(
  name: string,
  operation: Operation<RunEvent> = {},
): Promise<RunSummary> {
  const { id, updatedAt } = await findRun({ run: name }, 'latest');
  // Refuses a run that is already running, before its files are touched.
  lockRun(id)();

  let from = unlessMissing(() => statSync(runPath(id, 'events.jsonl')).size) ?? 0;
  const result = openSync(runPath(id, 'background.out'), 'w', 0o600);
  const log = openSync(runPath(id, 'background.log'), 'a', 0o600);
  const ktrdr = ownCli();
  const args = [...ktrdr.args, 'orchestrator', 'resume', id, '--json'];
  const env = { ...process.env, KTRDR_HOME: homePath() };
  const child = start({ ...ktrdr, args, env, detached: true }, ['ignore', result, log]);
  for (const file of [result, log]) closeSync(file);
  child.unref();

  const ended = exitStatus(child);
  const hasStarted = () => {
    const run = runHolder(id) === child.pid ? readRun(id) : undefined;
    // The child saves the run only after its own checks pass. If it has failed, it is about to exit with the error.
    if (!run || run.updatedAt === updatedAt || run.error !== undefined) return false;
    return run.tasks.every(({ step }) => step !== STARTING_AGENT);
  };
  for (let isOver = false; !isOver; ) {
    const hasEnded = (await Promise.race([ended, sleep(POLL_MS)])) !== undefined;
    isOver = Boolean(hasEnded || operation.signal?.aborted || hasStarted());
    const { events, next } = readRunEvents(id, { from });
    for (const event of events) if (event.type !== 'run-stopped') operation.onEvent?.(event);
    from = next;
    if (hasEnded) throwIfFailed(id);
  }
  return runStatus({ run: id });
}

function throwIfFailed(id: string): void {
  const { error, status } = parseObject(readText(runPath(id, 'background.out')) ?? '') ?? {};
  if (status !== undefined) return;
  if (isObject(error))
    throw new KtrdrError(error.code as ErrorCode, String(error.message), { hint: String(error.hint) });
  const hint = `See ${runPath(id, 'background.log')}, or try 'ktrdr orchestrator resume ${id}'.`;
  throw new KtrdrError('resume-failed', `Run ${id} did not start`, { hint });
}
