import { messageOf } from '../system/errors.ts';
import { lineSplitter } from '../system/process.ts';
import { apiStream, CONFLICT, NOT_FOUND, NOT_IMPLEMENTED } from './api.ts';
import { type Engine, unreachable } from './engine.ts';
import { type Frame, framesOf } from './frames.ts';
import { type ContainerDetails, inspectContainers } from './inspect.ts';

export interface LogRequest {
  /** Goes on until the container stops. */
  follow?: boolean;
  tail?: number;
  /** Only lines later than this time, as an earlier line's `time` or `toISOString` has it. */
  after?: string;
  signal?: AbortSignal;
}

const TIMESTAMP = /^\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-][\d:]+)(?= )/;

/** A container's log, read no faster than the caller does. It is empty if the container or its log driver has none. */
export async function* readLog(
  engine: Engine,
  { id, tty }: ContainerDetails,
  { follow = false, tail, after, signal }: LogRequest,
): AsyncGenerator<{ time?: string; text: string }> {
  const since = after ? justAfter(after) : 0;
  const query = { stdout: true, stderr: true, timestamps: true, follow, since, tail: tail ?? 'all' };
  const allow = [NOT_FOUND, CONFLICT, NOT_IMPLEMENTED];
  const response = await apiStream(engine, `GET /containers/${id}/logs`, { query, allow, signal });
  if (!response) return;
  const streams = { stdout: lineSplitter(), stderr: lineSplitter() };
  try {
    for await (const { stream, bytes } of tty ? asStdout(response) : framesOf(response))
      for (const line of streams[stream].push(bytes)) yield parseLine(line);
  } catch (error) {
    signal?.throwIfAborted();
    throw unreachable(`the log broke off: ${messageOf(error)}`);
  }
  yield* [...streams.stdout.end(), ...streams.stderr.end()].map(parseLine);
}

export async function lastLogLines(engine: Engine, id: string, tail: number): Promise<string[]> {
  const lines: string[] = [];
  for (const container of await inspectContainers(engine, [id]))
    for await (const { text } of readLog(engine, container, { tail })) lines.push(text);
  return lines;
}

/** A container with a terminal has one stream, without frames. */
async function* asStdout(source: AsyncIterable<Buffer>): AsyncGenerator<Frame> {
  for await (const bytes of source) yield { stream: 'stdout', bytes };
}

/** The engine stores a long line in pieces, and repeats the timestamp before each. */
function parseLine(line: string): { time?: string; text: string } {
  const time = TIMESTAMP.exec(line)?.[0];
  return { time, text: time ? line.replaceAll(`${time} `, '') : line };
}

/** One nanosecond later, in the engine's `seconds.nanoseconds`. */
function justAfter(time: string): string {
  const fraction = (/\.(\d+)/.exec(time)?.[1] ?? '').padEnd(9, '0');
  return `${BigInt(`${Math.floor(Date.parse(time) / 1000)}${fraction}`) + 1n}`.replace(/\d{9}$/, '.$&');
}
