// Checks whether another process is still running, and ends one together with its descendants.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { uptime } from 'node:os';
import { hasCode } from './errors.ts';
import { listFolder } from './files.ts';
import { lines } from './text.ts';

const HAS_PROC = existsSync('/proc/self/stat');
const GRACE_MS = 500;
const POLL_MS = 10;

/**
 * Tells a running process from a later one with the same id. It is the start time in /proc, and undefined once
 * the process has ended. Without /proc that would need a `ps`, so it is the current time: no reuse starts earlier.
 */
export function startTime(pid: number): string | undefined {
  return HAS_PROC ? statOf(pid)?.started : String(Date.now());
}

/** Cheap enough to poll. Without /proc, it may mistake a later process with the same pid for this one. */
export function isAlive(pid: number, started: string | undefined): boolean {
  if (HAS_PROC) return started !== undefined && statOf(pid)?.started === started;
  return Number(started) > Date.now() - uptime() * 1000 && exists(pid);
}

/** Ends a process and its descendants, and waits for them. git needs the grace period to remove its lock files. */
export function endTree(pid: number, started: string | undefined): void {
  if (!isAlive(pid, started) || !(HAS_PROC || startedBy(pid, Number(started)))) return;
  const tree = signalTree(pid, 'SIGTERM');
  const pause = new Int32Array(new SharedArrayBuffer(4));
  for (let waited = 0; waited < GRACE_MS && tree.survives(); waited += POLL_MS)
    Atomics.wait(pause, 0, 0, POLL_MS);
  tree.kill();
}

/** Signals a process and its descendants. A shell or the docker CLI would die alone, and leave the work running. */
export function signalTree(
  root: number,
  signal: NodeJS.Signals,
): { survives: () => boolean; kill: () => void } {
  const parents = parentsByProcess();
  const below = (pid: number): number[] => [
    pid,
    ...[...parents].flatMap(([child, parent]) => (parent === pid ? below(child) : [])),
  ];
  const members = below(root).map((pid) => ({ pid, started: startTime(pid) }));
  const survivors = () => members.filter(({ pid, started }) => isAlive(pid, started));
  const signalAll = (name: NodeJS.Signals) => survivors().forEach(({ pid }) => send(pid, name));
  signalAll(signal);
  return { survives: () => survivors().length > 0, kill: () => signalAll('SIGKILL') };
}

function parentsByProcess(): Map<number, number | undefined> {
  if (HAS_PROC) {
    const pids = listFolder('/proc').map(Number).filter(Number.isInteger);
    return new Map(pids.map((pid) => [pid, statOf(pid)?.parent]));
  }
  const rows = lines(ps('-A', '-o', 'pid=', '-o', 'ppid=')).map((row) => row.trim().split(/\s+/).map(Number));
  return new Map(rows.map(([pid = 0, parent]) => [pid, parent]));
}

/** Undefined for a zombie too. */
function statOf(pid: number): { parent: number; started?: string } | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    const [state, parent, ...fields] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    return state === 'Z' ? undefined : { parent: Number(parent), started: fields[17] };
  } catch {
    return undefined;
  }
}

function startedBy(pid: number, time: number): boolean {
  return Date.parse(ps('-o', 'lstart=', '-p', String(pid))) <= time;
}

function ps(...args: string[]): string {
  try {
    return execFileSync('ps', args, { encoding: 'utf8', env: { ...process.env, LC_ALL: 'C' } });
  } catch {
    return '';
  }
}

function exists(pid: number): boolean {
  const failure = send(pid, 0);
  return failure === undefined || hasCode(failure, 'EPERM');
}

/** Returns the error, if any: the process may have ended, or be another user's. */
function send(pid: number, signal: NodeJS.Signals | 0): unknown {
  try {
    // Zero and below would mean whole groups.
    if (!(pid > 0)) throw new RangeError(`${pid} is not a process id`);
    process.kill(pid, signal);
    return undefined;
  } catch (error) {
    return error;
  }
}
