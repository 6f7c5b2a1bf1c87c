// Runs the CLI on a worker. Every command works there this way, with no code of its own for it.
import { join } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { bestEffort } from '../../system/errors.ts';
import { type Command, exitStatus, start } from '../../system/process.ts';
import { releaseFolder } from '../session/release.ts';
import { checkoutOf, type MirrorName } from './location.ts';
import type { Peer } from './serve.ts';
import { runOnTerminal } from './terminal.ts';

export interface CommandLine {
  mirror: MirrorName;
  args: readonly string[];
  /** Runs it on the terminal that a second connection lends under this id. */
  terminalId?: string;
}

/** Returns the exit status. */
export async function runCommandLine({ mirror, args, terminalId }: CommandLine, peer: Peer): Promise<number> {
  const command: Command = {
    program: process.execPath,
    args: [join(releaseFolder(), 'cli.js'), ...args],
    cwd: checkoutOf(mirror).path,
  };
  if (terminalId) return runOnTerminal(terminalId, { ...command, env: peer.env }, peer);

  peer.signal.throwIfAborted();
  const child = start({ ...command, detached: true }, 'pipe');
  const [stdin, stdout, stderr] = child.stdio as unknown as [Writable, Readable, Readable];
  peer.stdin.pipe(stdin.on('error', () => peer.stdin.resume()));
  // As Ctrl-C does, this reaches the programs that the command has started too.
  peer.signal.addEventListener('abort', () =>
    bestEffort(() => child.pid && process.kill(-child.pid, 'SIGINT')),
  );
  child.once('exit', () => [stdout, stderr].forEach(closeOnceIdle));
  const [status] = await Promise.all([
    exitStatus(child),
    peer.send('stdout', stdout),
    peer.send('stderr', stderr),
  ]);
  return status;
}

/** Something that the command left in the background may hold a pipe open. A slow reader still gets all that is in it. */
function closeOnceIdle(pipe: Readable): void {
  let idleTicks = 0;
  pipe.on('data', () => (idleTicks = 0));
  setInterval(() => {
    idleTicks = pipe.isPaused() ? 0 : idleTicks + 1;
    if (idleTicks === 2) pipe.destroy();
  }, 500).unref();
}
