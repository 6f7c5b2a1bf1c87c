// The filter's side of git's long-running filter protocol. See "Long Running Filter Process" in `git help attributes`.
import { spawnSync } from 'node:child_process';
import { readSync, writeFileSync } from 'node:fs';

const HEADER_BYTES = 4;
const MAX_PACKET_BYTES = 65516;
const FLUSH = Buffer.from('0000');
const [STDIN, STDOUT] = [0, 1];

type Commands = Record<'clean' | 'smudge', (path: string, content: Buffer) => Buffer>;

/**
 * Answers git until it closes the pipe. If a command throws, the process ends and git refuses to go on.
 * It uses the file descriptors, since loading Node's streams would delay every git command.
 */
export function serveFilter(commands: Commands): void {
  readMessage();
  send(['git-filter-server\n', 'version=2\n']);
  readMessage();
  send(['capability=clean\n', 'capability=smudge\n']);
  for (let headers = readMessage(); headers; headers = readMessage()) {
    const lines = headers.map(String);
    const header = (key: string) => lines.find((line) => line.startsWith(key))?.slice(key.length, -1) ?? '';
    const command = header('command=') === 'clean' ? commands.clean : commands.smudge;
    const result = command(header('pathname='), Buffer.concat(readMessage() ?? []));
    send(['status=success\n']);
    send(
      Array.from({ length: Math.ceil(result.length / MAX_PACKET_BYTES) }, (_, index) =>
        result.subarray(index * MAX_PACKET_BYTES, (index + 1) * MAX_PACKET_BYTES),
      ),
    );
    send([]);
  }
}

function send(packets: (string | Buffer)[]): void {
  const framed = packets.flatMap((packet) => {
    const length = (Buffer.byteLength(packet) + HEADER_BYTES).toString(16).padStart(HEADER_BYTES, '0');
    return [Buffer.from(length), Buffer.from(packet)];
  });
  writeFileSync(STDOUT, Buffer.concat([...framed, FLUSH]));
}

/** The packets up to the next flush packet. Undefined once git has closed the pipe. */
function readMessage(): Buffer[] | undefined {
  const packets: Buffer[] = [];
  for (let header = read(HEADER_BYTES); header; header = read(HEADER_BYTES)) {
    if (header.equals(FLUSH)) return packets;
    const packet = read(Number.parseInt(header.toString(), 16) - HEADER_BYTES);
    if (packet) packets.push(packet);
  }
  return undefined;
}

function read(length: number): Buffer | undefined {
  const bytes = Buffer.alloc(length);
  for (let filled = 0; filled < length; ) {
    const count = readSync(STDIN, bytes, filled, length - filled, null);
    if (count === 0) return undefined;
    filled += count;
  }
  return bytes;
}

/** A file as the index has it. A filter gets git's folders from its environment. */
export function indexedContent(path: string, location: readonly string[] = []): Buffer | undefined {
  const args = [...location, '-c', 'core.fsmonitor=false', 'cat-file', 'blob', `:0:${path}`];
  // The checkout's own index: a temporary one may hold the files as they are on disk.
  const env = { ...process.env, GIT_INDEX_FILE: undefined };
  const { status, stdout } = spawnSync('git', args, { env, stdio: ['ignore', 'pipe', 'ignore'] });
  return status === 0 ? stdout : undefined;
}
