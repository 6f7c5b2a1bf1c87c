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

interface TimedLine {
  time?: string;
  text: string;
}

const NEWLINE = 0x0a;
const TIMESTAMP = /^\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-][\d:]+)(?= )/;

/** A container's log, read no faster than the caller does. It is empty if the container or its log driver has none. */
export async function* readLog(
  engine: Engine,
  container: ContainerDetails,
  request: LogRequest,
): AsyncGenerator<TimedLine> {
  const after = request.after && nanoseconds(request.after);
  // Podman rounds a fraction of a second, so the engine is asked for whole seconds and the rest is done here.
  for await (const line of requestLog(engine, container, request))
    if (!after || !line.time || nanoseconds(line.time) > after) yield line;
}

async function* requestLog(
  engine: Engine,
  { id, tty }: ContainerDetails,
  { follow = false, tail, after, signal }: LogRequest,
): AsyncGenerator<TimedLine> {
  const since = after ? Math.floor(Date.parse(after) / 1000) : 0;
  const query = { stdout: true, stderr: true, timestamps: true, follow, since, tail: tail ?? 'all' };
  const allow = [NOT_FOUND, CONFLICT, NOT_IMPLEMENTED];
  const response = await apiStream(engine, `GET /containers/${id}/logs`, { query, allow, signal });
  if (!response) return;
  const streams = { stdout: lineSplitter(), stderr: lineSplitter() };
  try {
    for await (const { stream, bytes } of tty
      ? asStdout(response)
      : withOneTimestampPerLine(framesOf(response)))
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

/** The engine may store a line in pieces. Each is a frame that starts with a timestamp and a space. */
async function* withOneTimestampPerLine(frames: AsyncIterable<Frame>): AsyncGenerator<Frame> {
  const isMidLine = { stdout: false, stderr: false };
  for await (const { stream, bytes } of frames) {
    const time = isMidLine[stream] && TIMESTAMP.exec(bytes.toString('latin1', 0, 64))?.[0];
    yield { stream, bytes: time ? bytes.subarray(time.length + 1) : bytes };
    isMidLine[stream] = bytes.at(-1) !== NEWLINE;
  }
}

/** Without frames, the pieces of a line are known only by their timestamp, which Docker repeats. */
function parseLine(line: string): TimedLine {
  const time = TIMESTAMP.exec(line)?.[0];
  return { time, text: time ? line.replaceAll(`${time} `, '') : line };
}

function nanoseconds(time: string): bigint {
  const fraction = (/\.(\d+)/.exec(time)?.[1] ?? '').padEnd(9, '0');
  return BigInt(`${Math.floor(Date.parse(time) / 1000)}${fraction}`);
}
