// The local end of a session. Each session carries one call: a request, events and streams, and then its answer.
import type { ChildProcess } from 'node:child_process';
import type { Readable, Writable } from 'node:stream';
import { ERROR_CODES, type ErrorCode } from '../../system/error-codes.ts';
import { KtrdrError } from '../../system/errors.ts';
import { HUNG_UP, type Operation, type ProgressEvent } from '../../system/operation.ts';
import { exitStatus, start } from '../../system/process.ts';
import { isObject } from '../../system/state-file.ts';
import { WORKER_VARIABLE } from '../../system/worker.ts';
import type { Calls } from '../on-host/calls.ts';
import type { Request } from '../on-host/serve.ts';
import { type Worker, workerName } from '../record/host.ts';
import { Channel, encodeFrame } from './frames.ts';
import { sessionScript } from './release.ts';
import { connectionLost, transport, unreachable } from './transport.ts';

export interface Streams {
  stdin?: Readable;
  stdout?: Writable;
  stderr?: Writable;
}

export interface CallOptions<Event = never> extends Operation<Event>, Streams {
  /** Variables for the call. They travel in its request, and exist on the worker only in its processes. */
  env?: Record<string, string>;
  /** The call continues on the worker if the connection is lost, or the user's terminal is closed. */
  durable?: boolean;
  /** How long the worker has to answer. After that, it may be silent for three times as long. Default: 15. */
  answerSeconds?: number;
}

/** The `answerSeconds` of a call that only looks, and that has something to show without an answer. */
export const GLANCE_SECONDS = 5;
const ANSWER_SECONDS = 15;
const NOISE_CHARS = 4096;

export type CallName = keyof Calls;
export type CallInput<Name extends CallName> = Parameters<Calls[Name]>[0];
export type CallResult<Name extends CallName> = Awaited<ReturnType<Calls[Name]>>;

/** Makes a call on a worker. Throws the call's own error, `host-unreachable` if it never began, or `connection-lost`. */
export async function call<Name extends CallName, Event = never>(
  worker: Worker,
  name: Name,
  input: CallInput<Name>,
  options: CallOptions<Event> = {},
): Promise<CallResult<Name>> {
  const env = { ...options.env, [WORKER_VARIABLE]: workerName(worker) };
  const request = { name, input, env, durable: options.durable ?? false };
  let answer = await session(worker, request, options);
  // ktrdr was upgraded here, or the worker has a new disk.
  if (!answer) await (await import('./install.ts')).install(worker, 'pipes', options);
  answer ??= await session(worker, request, options);
  if (!answer) throw unreachable(worker, 'the copy of ktrdr is gone');
  return answer.result as CallResult<Name>;
}

/** Undefined if the worker lacks this release. */
async function session<Event>(
  worker: Worker,
  request: Request,
  options: CallOptions<Event>,
): Promise<{ result: unknown } | undefined> {
  options.signal?.throwIfAborted();
  if (worker.host.stopped) throw unreachable(worker);
  // Detached, because Ctrl-C must reach the call and leave its connection.
  const child = start({ ...transport(worker, sessionScript(), 'pipes'), detached: true }, 'pipe');
  const [input, output, errors] = [child.stdout, child.stdin, child.stderr] as [Readable, Writable, Readable];
  let complaint = '';
  errors
    .setEncoding('utf8')
    .on('data', (text: string) => (complaint = (complaint + text).slice(-NOISE_CHARS)));
  const ended = exitStatus(child);
  output.on('error', () => {});
  try {
    const greeting = await Promise.race([readGreeting(input, options), ended.then(() => undefined)]);
    options.signal?.throwIfAborted();
    if (greeting === undefined) throw unreachable(worker, complaint);
    if (greeting === 'absent') return undefined;
    // Sent any sooner, it might still be carried out after we have called the worker unreachable.
    output.write(encodeFrame('request', Buffer.from(JSON.stringify(request))));
    const answer = await converse(input, output, options);
    if (answer) return answer;
    throw connectionLost(worker, complaint, request.durable);
  } finally {
    hangUp(child);
  }
}

/** Skips what the user's shell prints as it starts. Undefined if no greeting comes in time. */
function readGreeting(
  input: Readable,
  { signal, answerSeconds = ANSWER_SECONDS }: Pick<CallOptions, 'signal' | 'answerSeconds'>,
): Promise<string | undefined> {
  return new Promise((resolve) => {
    let seen = '';
    const finish = (greeting?: string) => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', giveUp);
      input.off('data', read).pause();
      resolve(greeting);
    };
    const giveUp = () => finish();
    const read = (chunk: Buffer) => {
      seen = seen.slice(-NOISE_CHARS) + chunk.toString('latin1');
      const [, greeting, rest] = /ktrdr:(ready|absent)\n([^]*)/.exec(seen) ?? [];
      if (!greeting) return;
      finish(greeting);
      if (rest) input.unshift(Buffer.from(rest, 'latin1'));
    };
    const timer = setTimeout(giveUp, answerSeconds * 1000).unref();
    signal?.addEventListener('abort', giveUp);
    input.on('data', read);
  });
}

/** Undefined if the channel closes before the answer. */
function converse<Event>(
  input: Readable,
  output: Writable,
  { signal, onEvent, stdin, stdout, stderr, durable, answerSeconds = ANSWER_SECONDS }: CallOptions<Event>,
): Promise<{ result: unknown } | undefined> {
  return new Promise((resolve, reject) => {
    const channel = new Channel({ input, output, silenceSeconds: 3 * answerSeconds }, (type, payload) => {
      const target = type === 'stdout' ? stdout : type === 'stderr' ? stderr : undefined;
      if (target && payload.length > 0) channel.deliver(target, payload);
      else if (type === 'event') onEvent?.(parse(payload) as ProgressEvent);
      else if (type === 'result') resolve({ result: parse(payload) });
      else if (type === 'error') reject(errorFrom(parse(payload)));
      if (type === 'result' || type === 'error') channel.close();
    });
    const abort = () => (durable && signal?.reason === HUNG_UP ? channel.close() : channel.send('abort'));
    if (stdin) channel.forward(stdin, 'stdin');
    else channel.send('stdin');
    signal?.addEventListener('abort', abort);
    // The reader has gone, as `head` does.
    stdout?.on('error', abort);
    void channel.closed.then(() => {
      signal?.removeEventListener('abort', abort);
      stdout?.off('error', abort);
      resolve(undefined);
    });
  });
}

function parse(payload: Buffer): unknown {
  return JSON.parse(payload.toString());
}

function errorFrom(problem: unknown): KtrdrError {
  const { code, message, hint } = isObject(problem) ? problem : {};
  const isKnown = typeof code === 'string' && Object.hasOwn(ERROR_CODES, code);
  return new KtrdrError(isKnown ? (code as ErrorCode) : 'unexpected', String(message), {
    hint: String(hint),
  });
}

/** The worker's end stays until its input ends, so that the transport can't cut its answer short. */
function hangUp(child: ChildProcess): void {
  for (const stream of child.stdio) stream?.destroy();
  child.kill();
}
