import { constants } from 'node:os';
import { execOnStreams, terminalCommand } from '../../sandbox/exec.ts';
import type { Sandbox } from '../../sandbox/record/sandbox.ts';
import { attach, hasTerminal } from '../attach.ts';
import type { Terminal } from '../terminal.ts';
import { currentSandbox } from './current.ts';

export async function run(terminal: Terminal, service: string, argv: string[]): Promise<void> {
  await runInService(terminal, await currentSandbox(terminal), service, argv);
}

/** Runs a program on our own stdin, stdout and stderr, and makes its exit status ours. */
export async function runInService(
  terminal: Terminal,
  sandbox: Sandbox,
  service: string,
  argv: string[],
): Promise<void> {
  if (hasTerminal()) return attach(await terminalCommand(sandbox, service, argv, terminal.operation));
  // End as `docker exec` does: at once and silently, with the status of the signal.
  const exitOn = (signal: NodeJS.Signals) => () => process.exit(128 + constants.signals[signal]);
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) process.on(name, exitOn(name));
  const { stdin, stdout, stderr } = process;
  for (const output of [stdout, stderr]) output.once('error', exitOn('SIGPIPE'));
  process.exitCode = await execOnStreams(sandbox, service, argv, { stdin, stdout, stderr }).finally(() =>
    stdin.destroy(),
  );
}
