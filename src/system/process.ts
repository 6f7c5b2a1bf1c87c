import { type ChildProcess, type StdioOptions, spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { constants } from 'node:os';
import { delimiter, isAbsolute } from 'node:path';
import { Readable } from 'node:stream';
import { StringDecoder } from 'node:string_decoder';
import { hasCode, KtrdrError } from './errors.ts';
import { recordChild } from './lock.ts';
import { signalTree } from './process-tree.ts';

/** A program and its arguments. No shell ever reads them. */
export interface Command {
  program: string;
  args: readonly string[];
  env?: NodeJS.ProcessEnv;
  /** Defaults to the root, because our own folder may have been deleted. */
  cwd?: string;
  /** Keeps the terminal's Ctrl-C from it, for a program that must outlast our own cleaning up. */
  detached?: boolean;
}

export interface RunOptions {
  signal?: AbortSignal;
  input?: string | Uint8Array | Readable;
  /** Kills the program after this long. Its status is then 137. */
  timeoutMs?: number;
  /** Gets each line as it is printed. The result then holds only the end of the output. */
  onLine?: (line: string, stream: 'stdout' | 'stderr') => void;
  /** Gets the bytes of stdout as they come, in place of `onLine` and the result. */
  onStdout?: (chunk: Buffer) => void;
}

export interface RunResult {
  /** The exit code, or 128 + the signal's number, as a shell reports it. */
  status: number;
  stdout: string;
  stderr: string;
}

const TAIL_CHARS = 64 * 1024;
const GRACE_MS = 2000;

/** Runs a program to its end. A non-zero status is a result, not an error; an abort throws once it has ended. */
export async function run(command: Command, options: RunOptions = {}): Promise<RunResult> {
  const { signal, input, timeoutMs } = options;
  signal?.throwIfAborted();
  const child = start(command, [input === undefined ? 'ignore' : 'pipe', 'pipe', 'pipe']);
  // A program may exit without reading its input. Its status tells what matters.
  const stdin = child.stdin?.on('error', () => {});
  if (stdin && input instanceof Readable) input.pipe(stdin);
  else stdin?.end(input);
  const output = captureOutput(child, options);

  const unwatch = watch(child, { signal, timeoutMs });
  try {
    const status = await exitStatus(child);
    signal?.throwIfAborted();
    return { status, ...output() };
  } catch (error) {
    // Node reports a missing folder as a missing program.
    if (!hasCode(error, 'program-missing') || existsSync(command.cwd ?? '/')) throw error;
    throw new KtrdrError('folder-missing', `${command.cwd} does not exist`, {
      hint: "If it was deleted, 'ktrdr sandbox prune' removes what its sandbox left.",
    });
  } finally {
    unwatch();
  }
}

/** Ends the program on an abort or a time-out, and stops waiting for its pipes once it has exited. */
function watch(child: ChildProcess, { signal, timeoutMs }: RunOptions): () => void {
  const timers: NodeJS.Timeout[] = [];
  const after = (ms: number, act: () => void) => timers.push(setTimeout(act, ms));
  const end = (name: NodeJS.Signals) => {
    const running = child.exitCode === null && child.signalCode === null;
    if (running && child.pid) after(GRACE_MS, signalTree(child.pid, name).kill);
  };
  const stop = () => end('SIGTERM');
  const closePipes = () => [child.stdout, child.stderr].forEach((pipe) => pipe?.destroy());

  signal?.addEventListener('abort', stop);
  if (timeoutMs !== undefined) after(timeoutMs, () => end('SIGKILL'));
  // Something that it left in the background may hold the pipes open. The extra turn reads what is still in them.
  child.once('exit', () => after(GRACE_MS, () => setImmediate(closePipes)));
  return () => {
    signal?.removeEventListener('abort', stop);
    timers.forEach(clearTimeout);
  };
}

/** Starts a program for a caller that handles its streams. Await `exitStatus` to see a failure to start. */
export function start(
  { program, args, env, cwd = '/', detached }: Command,
  stdio: StdioOptions,
): ChildProcess {
  try {
    const child = spawn(program, args, { env, cwd, stdio, detached });
    if (child.pid && !detached) recordChild(child.pid);
    return child;
  } catch (error) {
    throw hasCode(error, 'E2BIG') ? tooLong({ program, args, env }) : error;
  }
}

/** For a program that starts in a sandbox's folder, where an entry of PATH such as `./bin` finds the sandbox's files. */
export function withAbsolutePath(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return { ...env, PATH: env.PATH?.split(delimiter).filter(isAbsolute).join(delimiter) };
}

/** Names the longest variable or argument, but never shows it: it may be a secret. */
function tooLong({ program, args, env = process.env }: Command): KtrdrError {
  const sized = (what: string, text = '') => ({ what, bytes: Buffer.byteLength(text) });
  const { what, bytes } = [
    ...Object.entries(env).map(([name, value]) => sized(`the variable ${name}`, value)),
    ...args.map((arg, index) => sized(`argument ${index + 1}`, arg)),
  ].reduce((longest, next) => (next.bytes > longest.bytes ? next : longest));
  const message = `The variables and arguments for ${program} are too long: ${what} has ${bytes} bytes`;
  const hint =
    'Shorten it, or pass the value in a file. Linux allows 128 KiB for each, and macOS 1 MiB for all.';
  return new KtrdrError('value-too-long', message, { hint });
}

export function exitStatus(child: ChildProcess): Promise<number> {
  return new Promise((resolve, reject) => {
    child.once('error', (cause) => {
      if (!hasCode(cause, 'ENOENT')) return reject(cause);
      const hint = 'Install it, or add its folder to PATH.';
      reject(new KtrdrError('program-missing', `${child.spawnfile} was not found`, { hint, cause }));
    });
    child.once('close', (code, signal) => resolve(code ?? 128 + (signal ? constants.signals[signal] : 0)));
  });
}

/** Reads a program's output as the options ask. The function that it returns has what was kept. */
export function captureOutput(
  pipes: Record<'stdout' | 'stderr', Readable | null>,
  { onLine, onStdout }: RunOptions,
): () => Omit<RunResult, 'status'> {
  if (onStdout) pipes.stdout?.on('data', onStdout);
  const stdout = collect(onStdout ? null : pipes.stdout, onLine && ((line) => onLine(line, 'stdout')));
  const stderr = collect(pipes.stderr, onLine && ((line) => onLine(line, 'stderr')));
  return () => ({ stdout: stdout(), stderr: stderr() });
}

function collect(stream: Readable | null, onLine?: (line: string) => void): () => string {
  let text = '';
  const lines = lineSplitter();
  stream?.setEncoding('utf8').on('data', (chunk: string) => {
    text += chunk;
    if (!onLine) return;
    text = text.slice(-TAIL_CHARS);
    for (const line of lines.push(chunk)) onLine(line);
  });
  stream?.on('end', () => lines.end().forEach((line) => onLine?.(line)));
  return () => text;
}

/** Turns chunks of output into lines. A very long line comes in pieces, so that it can't fill our memory. */
export function lineSplitter(limit = TAIL_CHARS): {
  push(chunk: Buffer | string): string[];
  end(): string[];
} {
  const decoder = new StringDecoder();
  let unfinished = '';
  return {
    push(chunk) {
      const text = decoder.write(chunk);
      unfinished += text;
      if (!text.includes('\n') && unfinished.length <= limit) return [];
      const lines = unfinished.split(/\r?\n/);
      unfinished = (lines.at(-1) ?? '').length > limit ? '' : (lines.pop() ?? '');
      return lines;
    },
    end: () => (unfinished ? [unfinished] : []),
  };
}

const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** A delay that a timer can hold. Node fires a longer one at once. */
export function timerMs(ms: number): number {
  return Math.min(ms, LONGEST_TIMER_MS);
}
