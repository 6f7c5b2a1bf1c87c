// The filter's side of git's long-running filter protocol. See "Long Running Filter Process" in `git help attributes`.
import { spawnSync } from 'node:child_process';
import type { Readable, Writable } from 'node:stream';

const HEADER_BYTES = 4;
const MAX_PACKET_BYTES = 65516;
const FLUSH = '0000';

type Commands = Record<'clean' | 'smudge', (path: string, content: Buffer) => Buffer>;

/** Answers git until it closes the pipe. If a command throws, the process ends and git refuses to go on. */
export async function serveFilter(input: Readable, output: Writable, commands: Commands): Promise<void> {
  const messages = readMessages(input);
  const next = async () => (await messages.next()).value;
  const send = (packets: (string | Buffer)[]) => {
    for (const packet of packets) {
      output.write((Buffer.byteLength(packet) + HEADER_BYTES).toString(16).padStart(HEADER_BYTES, '0'));
      output.write(packet);
    }
    output.write(FLUSH);
  };

  await next();
  send(['git-filter-server\n', 'version=2\n']);
  await next();
  send(['capability=clean\n', 'capability=smudge\n']);
  for (let headers = await next(); headers; headers = await next()) {
    const lines = headers.map(String);
    const header = (key: string) => lines.find((line) => line.startsWith(key))?.slice(key.length, -1) ?? '';
    const command = header('command=') === 'clean' ? commands.clean : commands.smudge;
    const result = command(header('pathname='), Buffer.concat((await next()) ?? []));
    send(['status=success\n']);
    send(
      Array.from({ length: Math.ceil(result.length / MAX_PACKET_BYTES) }, (_, index) =>
        result.subarray(index * MAX_PACKET_BYTES, (index + 1) * MAX_PACKET_BYTES),
      ),
    );
    send([]);
  }
}

/** Yields the packets between one flush packet and the next. */
async function* readMessages(input: Readable): AsyncGenerator<Buffer[], undefined> {
  let pending = Buffer.alloc(0);
  let packets: Buffer[] = [];
  for await (const chunk of input) {
    pending = Buffer.concat([pending, chunk as Buffer]);
    while (pending.length >= HEADER_BYTES) {
      const length = Number.parseInt(pending.toString('latin1', 0, HEADER_BYTES), 16);
      if (pending.length < length) break;
      if (length > 0) packets.push(pending.subarray(HEADER_BYTES, length));
      pending = pending.subarray(length || HEADER_BYTES);
      if (length > 0) continue;
      yield packets;
      packets = [];
    }
  }
  return undefined;
}

/** A file as the index has it. A filter gets git's folders from its environment. */
export function indexedContent(path: string, location: readonly string[] = []): Buffer | undefined {
  const args = [...location, '-c', 'core.fsmonitor=false', 'cat-file', 'blob', `:0:${path}`];
  // The checkout's own index: a temporary one may hold the files as they are on disk.
  const env = { ...process.env, GIT_INDEX_FILE: undefined };
  const { status, stdout } = spawnSync('git', args, { env, stdio: ['ignore', 'pipe', 'ignore'] });
  return status === 0 ? stdout : undefined;
}
