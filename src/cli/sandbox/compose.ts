import { composeIn } from '../../sandbox/compose.ts';
import { attach } from '../attach.ts';
import type { Terminal } from '../terminal.ts';
import { currentSandbox } from './current.ts';

export async function run(terminal: Terminal, args: string[]): Promise<void> {
  await attach(await composeIn(await currentSandbox(terminal), args, terminal.operation));
}
