// The session protocol. A transport's own status can't tell a command's failure from a dropped connection, and
// `kubectl exec` can lose the end of its output. So all goes in frames, and only a `result` or `error` frame is an answer.
import type { Readable, Writable } from 'node:stream';

/** The first four hold JSON. An empty frame of one of the last three ends that stream. */
const TYPES = [
  'request',
  'event',
  'result',
  'error',
  'abort',
  'heartbeat',
  'stdin',
  'stdout',
  'stderr',
] as const;

export type FrameType = (typeof TYPES)[number];

/** One byte for the type, and four for the length. */
const HEADER_BYTES = 5;
const MAX_BYTES = 64 * 1024 * 1024;
const HEARTBEAT_MS = 1000;
const EMPTY = Buffer.alloc(0);

/** One end of a session. */
export class Channel {
  /** Resolves when the other end has gone, has been silent for too long, or has sent something that is no frame. */
  readonly closed: Promise<void>;
  readonly #input: Readable;
  readonly #output: Writable;
  readonly #closing = new AbortController();
  readonly #sources = new Set<Readable>();
  readonly #fullTargets = new Set<Writable>();

  constructor(
    { input, output, silenceSeconds }: { input: Readable; output: Writable; silenceSeconds: number },
    onFrame: (type: FrameType, payload: Buffer) => void,
  ) {
    [this.#input, this.#output] = [input, output];
    // Beats are counted, not timed, so that waking from sleep doesn't look like silence.
    let silentBeats = 0;
    const heartbeat = setInterval(() => {
      this.send('heartbeat');
      if (!input.isPaused() && ++silentBeats > silenceSeconds) this.close();
    }, HEARTBEAT_MS);
    this.closed = new Promise((resolve) => {
      this.#closing.signal.addEventListener('abort', () => resolve(clearInterval(heartbeat)));
    });

    const decode = frameDecoder();
    const close = () => this.close();
    output.on('error', close).on('drain', () => this.#resumeSources());
    input.on('error', close).on('close', close).on('end', close);
    input.on('data', (chunk: Buffer) => {
      silentBeats = 0;
      try {
        for (const [type, payload] of decode(chunk)) if (this.isOpen) onFrame(type, payload);
      } catch {
        close();
      }
    });
    input.resume();
  }

  get isOpen(): boolean {
    return !this.#closing.signal.aborted;
  }

  /** Returns false if the sender should wait. Once the channel is closed, frames are dropped. */
  send(type: FrameType, payload: Buffer = EMPTY): boolean {
    return !this.isOpen || this.#output.write(encodeFrame(type, payload));
  }

  sendJson(type: FrameType, value: unknown): void {
    this.send(type, Buffer.from(JSON.stringify(value ?? null)));
  }

  /** Sends a stream, no faster than the other end reads it. */
  forward(source: Readable, type: FrameType): void {
    this.#sources.add(source);
    source.on('data', (chunk: Buffer) => chunk.length === 0 || this.send(type, chunk) || source.pause());
    source.once('end', () => this.send(type));
  }

  /** Writes a stream's frame to `target`, and reads no further while that is full. */
  deliver(target: Writable, payload: Buffer): void {
    if (!target.writable || target.write(payload) || this.#fullTargets.has(target)) return;
    const resume = () => {
      target.off('drain', resume).off('close', resume).off('error', resume);
      this.#fullTargets.delete(target);
      if (this.#fullTargets.size === 0) this.#input.resume();
    };
    this.#fullTargets.add(target.on('drain', resume).on('close', resume).on('error', resume));
    this.#input.pause();
  }

  /** What is being forwarded is discarded from here on, so that a program that writes it is never blocked. */
  close(): void {
    this.#closing.abort();
    this.#resumeSources();
  }

  #resumeSources(): void {
    for (const source of this.#sources) source.resume();
  }
}

export function encodeFrame(type: FrameType, payload: Buffer): Buffer {
  const header = Buffer.of(TYPES.indexOf(type), 0, 0, 0, 0);
  header.writeUInt32BE(payload.length, 1);
  return Buffer.concat([header, payload]);
}

/** Returns a function that takes the next chunk, and yields the frames that it completes. */
export function frameDecoder(): (chunk: Buffer) => Generator<[FrameType, Buffer]> {
  let [chunks, length, needed] = [[] as Buffer[], 0, HEADER_BYTES];
  return function* (chunk) {
    chunks.push(chunk);
    length += chunk.length;
    if (length < needed) return;
    let rest = Buffer.concat(chunks);
    for (needed = HEADER_BYTES; rest.length >= HEADER_BYTES; needed = HEADER_BYTES) {
      const type = TYPES[rest.readUInt8(0)];
      needed += rest.readUInt32BE(1);
      if (!type || needed > MAX_BYTES) throw new Error('That is no frame');
      if (rest.length < needed) break;
      yield [type, rest.subarray(HEADER_BYTES, needed)];
      rest = rest.subarray(needed);
    }
    [chunks, length] = [[rest], rest.length];
  };
}
