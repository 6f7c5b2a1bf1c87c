// Paused containers must run again even if ktrdr is killed. So a guard process pauses and unpauses them, and
// in case that dies too, perhaps with the machine, a journal tells the next command what to finish.
import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { withLock } from '../../system/lock.ts';
import type { Operation } from '../../system/operation.ts';
import { type Command, exitStatus, run, start } from '../../system/process.ts';
import { isAlive, startTime } from '../../system/process-tree.ts';
import { readState, writeState } from '../../system/state-file.ts';
import { dockerFailure, withEngine } from '../engine.ts';
import GUARD from './guard.sh?raw';
import { journalPath } from './journal.ts';
import type { CopyPlan } from './plan.ts';
import { beginScript, commitScript, finishScript } from './steps.ts';

const FORMAT_VERSION = 1;
const POLL_MS = 50;

interface Journal {
  plan: CopyPlan;
  owner: ProcessId;
  guard: ProcessId;
}

interface ProcessId {
  pid: number;
  started?: string;
}

/** Runs `work` while the plan's containers are paused, and commits the copy only if it returns. */
export async function withGuard<T>(plan: CopyPlan, work: () => Promise<T>): Promise<T> {
  const scripts = [
    beginScript(plan),
    commitScript(plan),
    finishScript(
      plan,
      [...plan.restart, ...plan.stop].filter((id) => !plan.leaveStopped?.includes(id)),
    ),
  ];
  const journal = journalPath(plan.sandboxId, plan.helper);
  const guard = start(shell(plan, ['-c', GUARD, 'ktrdr-guard', ...scripts, journal]), 'pipe');
  const { stdin, stdout, stderr, pid = 0 } = guard as ChildProcessWithoutNullStreams;
  const ended = Promise.all([exitStatus(guard), text(stderr)]);
  const succeeded = async () => {
    const [status, errors] = await ended;
    if (status !== 0) throw dockerFailure('Copying volumes', { status, stderr: errors });
  };
  stdin.on('error', () => {});
  try {
    writeState(journal, FORMAT_VERSION, { plan, owner: identify(process.pid), guard: identify(pid) });
    stdin.write('begin\n');
    await Promise.race([once(stdout, 'data'), succeeded()]);
    const result = await work();
    stdin.end('commit\n');
    await succeeded();
    return result;
  } finally {
    stdin.end();
    await ended;
    await finishCopy(journal, {});
  }
}

/**
 * Finishes the copy in this journal, unless it is still under way. Returns whether anything was left to do.
 * It starts no container: a start follows symlinks, which may have changed since the copy was approved.
 */
export async function finishCopy(path: string, operation: Operation): Promise<boolean> {
  const read = () => readState<Journal>(path, FORMAT_VERSION);
  const journal = read();
  if (!journal || (isRunning(journal.owner) && isRunning(journal.guard))) return false;
  while (isRunning(journal.guard)) await sleep(POLL_MS, undefined, operation);
  return withLock('finish-copy', operation, async () => {
    if (!read()) return false;
    const result = await run(shell(journal.plan, ['-ec', finishScript(journal.plan, [])]));
    if (result.status !== 0) throw dockerFailure('Finishing an interrupted copy of volumes', result);
    rmSync(path, { force: true });
    return true;
  });
}

function shell({ engine }: CopyPlan, args: string[]): Command {
  return { program: '/bin/sh', args, env: withEngine(process.env, engine), detached: true };
}

function identify(pid: number): ProcessId {
  return { pid, started: startTime(pid) };
}

function isRunning({ pid, started }: ProcessId): boolean {
  return isAlive(pid, started);
}
