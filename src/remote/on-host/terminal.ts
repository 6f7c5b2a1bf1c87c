// A terminal can't carry frames. So a second connection lends one, and takes the command from the session through a
// private socket on the worker. The command line, the credential and the exit status all stay in the session.
import { once } from 'node:events';
import { mkdirSync, rmSync } from 'node:fs';
import { connect, createServer, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { addAbortSignal } from 'node:stream';
import { text } from 'node:stream/consumers';
import { KtrdrError } from '../../system/errors.ts';
import { type Command, exitStatus, start } from '../../system/process.ts';
import type { Peer } from './serve.ts';

/** Tells the other machine to open the second connection. */
export interface TerminalWanted {
  type: 'terminal-wanted';
}

/** The session's side. Returns the exit status. */
export async function runOnTerminal(
  id: string,
  command: Command,
  { signal, onEvent }: Peer,
): Promise<number> {
  const path = socketPath(id);
  mkdirSync(dirname(path), { mode: 0o700 });
  const server = createServer({ allowHalfOpen: true });
  server.listen(path, () => onEvent({ type: 'terminal-wanted' } satisfies TerminalWanted));
  const [socket] = (await once(server, 'connection', { signal }).finally(() => {
    server.close();
    rmSync(dirname(path), { recursive: true, force: true });
  })) as [Socket];

  const status = await text(addAbortSignal(signal, socket).end(JSON.stringify(command)));
  if (status) return Number(status);
  throw new KtrdrError('connection-lost', "The terminal's connection was lost before the command ended", {
    hint: 'Check what the command did before you repeat it.',
  });
}

/** The terminal's side. If it is hung up on, this process ends, and so reports no status. */
export async function lendTerminal(id: string): Promise<void> {
  const socket = connect({ path: socketPath(id), allowHalfOpen: true });
  let received = '';
  await once(
    socket.setEncoding('utf8').on('data', (chunk: string) => (received += chunk)),
    'end',
  );
  const command = JSON.parse(received) as Command;
  // The terminal sends Ctrl-C to the command too.
  process.on('SIGINT', () => {});
  const status = await exitStatus(start({ ...command, env: { ...process.env, ...command.env } }, 'inherit'));
  await once(socket.end(String(status)), 'finish');
}

function socketPath(id: string): string {
  return join(tmpdir(), `ktrdr-${id}`, 'terminal');
}
