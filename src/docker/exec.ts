import { once } from 'node:events';
import type { Socket } from 'node:net';
import { addAbortSignal, PassThrough, Readable, Writable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { hasCode } from '../system/errors.ts';
import { type Command, captureOutput, type RunOptions, type RunResult, timerMs } from '../system/process.ts';
import { api, apiSocket } from './api.ts';
import { dockerCommand, type Engine } from './engine.ts';
import { framesOf } from './frames.ts';
import WHEN_LISTENING from './when-listening.sh?raw';

export interface ExecStreams {
  stdin?: Readable;
  stdout: Writable;
  stderr: Writable;
  /** Stops the waiting. The engine has no way to stop the program. */
  signal?: AbortSignal;
}

const KILLED = 137;
const EXIT_POLL_MS = 50;

/** Runs a program in a container, without a terminal, and returns its exit status. The streams stay open. */
export async function execStreaming(
  engine: Engine,
  container: string,
  argv: readonly string[],
  { stdin, signal, ...output }: ExecStreams,
): Promise<number> {
  const body = { Cmd: argv, AttachStdin: Boolean(stdin), AttachStdout: true, AttachStderr: true };
  const id = (await api<{ Id: string }>(engine, `POST /containers/${container}/exec`, { body, signal }))?.Id;
  const socket = (await apiSocket(engine, `POST /exec/${id}/start`, { body: {}, signal })) as Socket;
  const input = stdin?.pipe(inputOf(socket));
  try {
    for await (const { stream, bytes } of framesOf(signal ? addAbortSignal(signal, socket) : socket))
      if (!output[stream].write(bytes)) await once(output[stream], 'drain', { signal });
  } catch (error) {
    // The engine resets the connection when the program leaves input unread.
    if (!hasCode(error, 'ECONNRESET')) throw error;
  } finally {
    stdin?.unpipe(input);
  }
  type State = { Running: boolean; ExitCode: number | null };
  for (;;) {
    const state = await api<State>(engine, `GET /exec/${id}/json`, { signal });
    if (!state?.Running) return state?.ExitCode ?? 1;
    await sleep(EXIT_POLL_MS, undefined, { signal });
  }
}

/** A program may exit without reading its input. A failed `socket.write` would then discard its unread output. */
function inputOf(socket: Socket): Writable {
  return new Writable({
    write: (chunk, encoding, done) => socket._write(chunk, encoding, (error) => error || done()),
    final: () => socket.end(),
  });
}

/** Like `run`, for a program in a container. After a time-out the program may still be running. */
export async function execIn(
  engine: Engine,
  container: string,
  argv: readonly string[],
  options: RunOptions = {},
): Promise<RunResult> {
  const { input, timeoutMs } = options;
  const stdin = input === undefined || input instanceof Readable ? input : new PassThrough().end(input);
  const [stdout, stderr] = [new PassThrough(), new PassThrough()];
  const output = captureOutput({ stdout, stderr }, options);
  const timeout = timeoutMs === undefined ? undefined : AbortSignal.timeout(Math.ceil(timerMs(timeoutMs)));
  const signal = AbortSignal.any([options.signal, timeout].filter((one) => one !== undefined));
  const status = await execStreaming(engine, container, argv, { stdin, stdout, stderr, signal }).catch(
    (error: unknown) => {
      options.signal?.throwIfAborted();
      if (timeout?.aborted) return KILLED;
      throw error;
    },
  );
  await Promise.all([finished(stdout.end()), finished(stderr.end())]);
  return { status, ...output() };
}

/** False also when the container isn't running. */
export async function succeedsIn(
  engine: Engine,
  container: string,
  argv: readonly string[],
  options?: RunOptions,
): Promise<boolean> {
  try {
    return (await execIn(engine, container, argv, { ...options, onLine: () => {} })).status === 0;
  } catch (error) {
    if (hasCode(error, 'docker-failed')) return false;
    throw error;
  }
}

/** An exec on a terminal, which the docker CLI handles. */
export function terminalExecCommand(engine: Engine, container: string, argv: readonly string[]): Command {
  return dockerCommand(engine, ['exec', '--interactive', '--tty', container, ...argv]);
}

/**
 * `argv`, but it fails without running until other containers could connect to any, or all, of `ports`. The check and
 * the command share one exec, as each is slow. It always fails in an image with no `sh`.
 */
export function whenListening(
  needed: 'any' | 'all',
  ports: readonly number[],
  argv: readonly string[],
): string[] {
  const hex = ports.map((port) => port.toString(16).toUpperCase().padStart(4, '0'));
  const count = needed === 'all' ? ports.length : 1;
  return ['sh', '-c', WHEN_LISTENING, 'sh', ` ${hex.join(' ')} `, String(count), ...argv];
}
