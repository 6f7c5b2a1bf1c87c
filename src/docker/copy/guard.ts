// Held containers must run again whatever becomes of ktrdr. So another process holds and releases them, and
// in case that dies too, with the machine perhaps, a journal tells the next command what to finish.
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
import { stepsOf } from './steps.ts';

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

/**
 * Runs `work` while the plan's containers are held, and commits the copy only if it returns.
 * `onReleased` then starts as soon as they run again, while the guard tidies up.
 */
export async function guarded<T>(
  plan: CopyPlan,
  work: () => Promise<T>,
  onReleased: () => Promise<void> | undefined,
): Promise<T> {
  const { begin, commit, release, tidy } = stepsOf(plan);
  const journal = journalPath(plan.sandboxId, plan.helper);
  const guard = start(
    shell(plan, ['-c', GUARD, 'ktrdr-guard', begin, commit, release, tidy, journal]),
    'pipe',
  );
  const { stdin, stdout, stderr, pid = 0 } = guard as ChildProcessWithoutNullStreams;
  const ended = Promise.all([exitStatus(guard), text(stderr)]);
  const failure = async () => {
    const [status, errors] = await ended;
    return status === 0
      ? undefined
      : dockerFailure('Copying volumes', { status, stdout: '', stderr: errors });
  };
  const answers = () => Promise.race([once(stdout, 'data').then(() => true), ended.then(() => false)]);
  stdin.on('error', () => {});
  try {
    writeState(journal, FORMAT_VERSION, { plan, owner: identify(process.pid), guard: identify(pid) });
    stdin.write('begin\n');
    if (!(await answers())) throw await failure();
    const result = await work();
    stdin.end('commit\n');
    if (await answers()) await onReleased();
    const error = await failure();
    if (error) throw error;
    return result;
  } finally {
    stdin.end();
    await ended;
    await finishCopy(journal, {});
  }
}

/** Ends the copy in this journal, unless it is still under way. Gives whether there was anything left to do. */
export async function finishCopy(path: string, operation: Operation): Promise<boolean> {
  const read = () => readState<Journal>(path, FORMAT_VERSION);
  const journal = read();
  if (!journal || (lives(journal.owner) && lives(journal.guard))) return false;
  while (lives(journal.guard)) await sleep(POLL_MS, undefined, operation);
  return withLock('finish-copy', operation, async () => {
    if (!read()) return false;
    const { release, tidy } = stepsOf(journal.plan);
    const result = await run(shell(journal.plan, ['-ec', `${release}\n${tidy}`]));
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

function lives({ pid, started }: ProcessId): boolean {
  return isAlive(pid, started);
}
