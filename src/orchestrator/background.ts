// A run in the background is `ktrdr orchestrator resume` with no terminal, so it outlives whatever started it.
import { closeSync, openSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ErrorCode } from '../system/error-codes.ts';
import { KtrdrError } from '../system/errors.ts';
import { homePath, readText } from '../system/files.ts';
import { type Command, exitStatus, start } from '../system/process.ts';
import { isObject, parseObject, readState, writeState } from '../system/state-file.ts';
import { findRun } from './record/find.ts';
import { lockRun, readRun, runHolder, runPath } from './record/store.ts';

const VERSION = 1;
const POLL_MS = 50;

/** Returns once the run has started, or has stopped again. Throws the error if it can't start. */
export async function resumeInBackground(name: string, ktrdr: Command): Promise<void> {
  const { id, updatedAt } = await findRun({ run: name }, 'latest');
  // Refuses a run that is already running, before its files are touched.
  lockRun(id)();

  const result = openSync(runPath(id, 'background.out'), 'w', 0o600);
  const log = openSync(runPath(id, 'background.log'), 'a', 0o600);
  const args = [...ktrdr.args, 'orchestrator', 'resume', id, '--json'];
  const env = { ...process.env, KTRDR_HOME: homePath() };
  const child = start({ ...ktrdr, args, env, detached: true }, ['ignore', result, log]);
  for (const file of [result, log]) closeSync(file);
  child.unref();

  const ended = exitStatus(child);
  // The child saves the run only after its own checks pass, so a new `updatedAt` means that it has started.
  while (runHolder(id) !== child.pid || readRun(id)?.updatedAt === updatedAt) {
    if ((await Promise.race([ended, sleep(POLL_MS)])) !== undefined) return throwIfFailed(id);
  }
  writeState(runPath(id, 'background.json'), VERSION, { pid: child.pid });
}

/** The process that drives the run, if `resumeInBackground` started it. */
export function backgroundProcess(id: string): number | undefined {
  const pid = readState<{ pid: number }>(runPath(id, 'background.json'), VERSION)?.pid;
  return pid === runHolder(id) ? pid : undefined;
}

/** Sends SIGINT to a background run. A foreground run may share its process with other runs or the user's program. */
export async function pauseRun(name: string): Promise<void> {
  const { id } = await findRun({ run: name }, 'latest');
  const pid = backgroundProcess(id);
  if (pid === undefined) {
    const hint = 'If it is running elsewhere, stop it with Ctrl-C where it runs.';
    throw new KtrdrError('run-not-in-background', `Run ${id} is not running in the background`, { hint });
  }
  process.kill(pid, 'SIGINT');
  while (runHolder(id) === pid) await sleep(POLL_MS);
}

function throwIfFailed(id: string): void {
  const { error, status } = parseObject(readText(runPath(id, 'background.out')) ?? '') ?? {};
  if (status !== undefined) return;
  if (isObject(error))
    throw new KtrdrError(error.code as ErrorCode, String(error.message), { hint: String(error.hint) });
  const hint = `See ${runPath(id, 'background.log')}, or try 'ktrdr orchestrator resume ${id}'.`;
  throw new KtrdrError('resume-failed', `Run ${id} did not start`, { hint });
}
