// A run in the background is `ktrdr orchestrator resume` with no terminal, so it outlives whatever started it.
import { closeSync, openSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ErrorCode } from '../system/error-codes.ts';
import { KtrdrError } from '../system/errors.ts';
import { homePath, readText } from '../system/files.ts';
import { type Command, exitStatus, start } from '../system/process.ts';
import { isObject, parseObject } from '../system/state-file.ts';
import { findRun } from './record/find.ts';
import { lockRun, readRun, runHolder, runPath } from './record/store.ts';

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
}

function throwIfFailed(id: string): void {
  const { error, status } = parseObject(readText(runPath(id, 'background.out')) ?? '') ?? {};
  if (status !== undefined) return;
  if (isObject(error))
    throw new KtrdrError(error.code as ErrorCode, String(error.message), { hint: String(error.hint) });
  const hint = `See ${runPath(id, 'background.log')}, or try 'ktrdr orchestrator resume ${id}'.`;
  throw new KtrdrError('resume-failed', `Run ${id} did not start`, { hint });
}
