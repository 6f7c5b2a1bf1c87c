// The program that a session starts on a host:  host.js [TERMINAL_ID]
import { Socket } from 'node:net';
import { serve } from './remote/on-host/serve.ts';

void main(process.argv[2]).finally(() => process.exit());

async function main(terminalId: string | undefined): Promise<void> {
  if (terminalId) return (await import('./remote/on-host/terminal.ts')).lendTerminal(terminalId);
  const interrupt = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM']) process.on(name, () => interrupt.abort());
  // The channel notices a lost connection, and the call decides what that means.
  process.on('SIGHUP', () => {});
  process.stderr.on('error', () => {});
  // Writes to `process.stdout` block, so a stalled connection would stall a run.
  await serve(process.stdin, new Socket({ fd: 1, readable: false }), interrupt.signal);
}
