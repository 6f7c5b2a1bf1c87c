import { commandIn } from '../../sandbox/exec.ts';
import { attach, hasTerminal } from '../attach.ts';
import type { Terminal } from '../terminal.ts';
import { currentSandbox } from './current.ts';

export async function run(terminal: Terminal, service: string, argv: string[]): Promise<void> {
  const sandbox = await currentSandbox(terminal);
  await attach(await commandIn(sandbox, service, argv, { tty: hasTerminal(), ...terminal.operation }));
}
