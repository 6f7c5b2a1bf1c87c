import { runStatus } from '../../orchestrator/status.ts';
import type { Terminal } from '../terminal.ts';
import { runLines } from './render.ts';

export async function run(terminal: Terminal, id: string | undefined): Promise<void> {
  const found = await runStatus({ run: id, sandbox: terminal.sandboxName, ...terminal.operation });
  terminal.result(found, () => runLines(found));
}
