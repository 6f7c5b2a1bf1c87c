export interface Frame {
  stream: 'stdout' | 'stderr';
  bytes: Buffer;
}

/** A byte that names the stream, three of padding, and the payload's length. */
const HEADER_BYTES = 8;

/** Splits the engine's multiplexed output, for logs and execs. It reads no faster than the caller does. */
export async function* framesOf(source: AsyncIterable<Buffer>): AsyncGenerator<Frame> {
  let rest: Buffer = Buffer.alloc(0);
  for await (const chunk of source) {
    rest = rest.length > 0 ? Buffer.concat([rest, chunk]) : chunk;
    while (rest.length >= HEADER_BYTES) {
      const end = HEADER_BYTES + rest.readUInt32BE(4);
      if (rest.length < end) break;
      yield { stream: rest[0] === 1 ? 'stdout' : 'stderr', bytes: rest.subarray(HEADER_BYTES, end) };
      rest = rest.subarray(end);
    }
  }
}
