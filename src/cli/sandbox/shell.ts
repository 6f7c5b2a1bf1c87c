import { findShell } from '../../sandbox/exec.ts';
import type { Terminal } from '../terminal.ts';
import { currentSandbox } from './current.ts';
import { runInService } from './exec.ts';

export async function run(terminal: Terminal, chosen: string | undefined): Promise<void> {
  const sandbox = await currentSandbox(terminal);
  const service = chosen ?? sandbox.mainService ?? '';
  await runInService(terminal, sandbox, service, [await findShell(sandbox, service, terminal.operation)]);
}
