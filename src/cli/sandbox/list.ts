import { listSandboxes } from '../../sandbox/list.ts';
import { portOf } from '../../sandbox/record/sandbox.ts';
import { paint, table } from '../format.ts';
import type { Terminal } from '../terminal.ts';
import { paintStatus } from './render.ts';

export async function run(terminal: Terminal): Promise<void> {
  const sandboxes = await listSandboxes(terminal.operation);
  terminal.result(sandboxes, () => {
    if (sandboxes.length === 0)
      return ['No sandbox instances found.', 'Create one with: ktrdr sandbox create <name>'];
    const rows = sandboxes.map((sandbox) => {
      const { id, name, slot, status, mainService, branch, path } = sandbox;
      const isAmbiguous = sandboxes.some((other) => other.name === name && other.id !== id);
      const port = portOf(sandbox, mainService)?.published ?? '-';
      return [
        paint('cyan', isAmbiguous ? id : name),
        String(slot),
        paintStatus(status),
        String(port),
        branch ?? '-',
        path,
      ];
    });
    return table(['INSTANCE', 'SLOT', 'STATUS', 'API PORT', 'BRANCH', 'PATH'], rows);
  });
}
