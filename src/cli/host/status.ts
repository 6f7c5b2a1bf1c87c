import type { RemoteSandbox } from '../../remote/find.ts';
import { remoteSandboxStatus } from '../../remote/status.ts';
import { showStatus } from '../sandbox/status.ts';
import type { Terminal } from '../terminal.ts';

export async function statusCommand(terminal: Terminal, remote: RemoteSandbox): Promise<void> {
  showStatus(terminal, await remoteSandboxStatus(remote, terminal.operation));
}
