import { shellIn } from '../../sandbox/exec.ts';
import { attach, hasTerminal } from '../attach.ts';
import type { Terminal } from '../terminal.ts';
import { currentSandbox } from './current.ts';

export async function run(terminal: Terminal, service: string | undefined): Promise<void> {
  const sandbox = await currentSandbox(terminal);
  await attach(await shellIn(sandbox, service, { tty: hasTerminal(), ...terminal.operation }));
}
