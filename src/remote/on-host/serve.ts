// The worker's end of a session.
import { PassThrough, type Readable, type Writable } from 'node:stream';
import { problemOf } from '../../system/errors.ts';
import { Channel } from '../session/frames.ts';
import { CALLS } from './calls.ts';

/** A sleeping laptop's connection stays open. After this long it counts as lost, and output no longer waits for it. */
const SILENCE_SECONDS = 60;

export interface Request {
  name: keyof typeof CALLS;
  input: unknown;
  env: Record<string, string>;
  durable: boolean;
}

/** What a call has of the machine that made it. */
export interface Peer {
  signal: AbortSignal;
  onEvent: (event: object) => void;
  env: Record<string, string>;
  stdin: Readable;
  /** Sends a stream, and resolves at its end. */
  send: (type: 'stdout' | 'stderr', source: Readable) => Promise<void>;
}

/** Answers one request, and resolves when the other end has hung up. `interrupt` is a signal sent to this process. */
export async function serve(input: Readable, output: Writable, interrupt: AbortSignal): Promise<void> {
  const cancel = new AbortController();
  const stdin = new PassThrough();
  let [answering, isDurable, hasPartialInput] = [Promise.resolve(), false, false];

  const answer = async ({ name, input: given, env, durable }: Request) => {
    isDurable = durable;
    Object.assign(process.env, env);
    const peer: Peer = {
      signal: AbortSignal.any([cancel.signal, interrupt]),
      onEvent: (event) => channel.sendJson('event', event),
      env,
      stdin,
      send(type, source) {
        channel.forward(source, type);
        return new Promise((resolve, reject) => source.once('close', resolve).once('error', reject));
      },
    };
    try {
      channel.sendJson('result', await CALLS[name](given as never, peer));
    } catch (error) {
      channel.sendJson('error', problemOf(error));
    }
    // Unread input must not hide the hang-up behind it.
    stdin.destroy();
  };

  const channel = new Channel({ input, output, silenceSeconds: SILENCE_SECONDS }, (type, payload) => {
    if (type === 'request') answering = answer(JSON.parse(payload.toString()) as Request);
    if (type === 'abort') cancel.abort();
    if (type !== 'stdin') return;
    hasPartialInput = payload.length > 0;
    if (hasPartialInput) channel.deliver(stdin, payload);
    else stdin.end();
  });

  await channel.closed;
  // Half a prompt must not be taken for all of it.
  if (!isDurable || hasPartialInput) cancel.abort();
  else stdin.end();
  await answering;
}
