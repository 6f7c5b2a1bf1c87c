import { initShared } from '../../sandbox/init-shared.ts';
import type { Terminal } from '../terminal.ts';

export async function run(terminal: Terminal, { from }: { from?: string }): Promise<void> {
  const folders = initShared({ from, onEvent: (event) => terminal.show(event) });
  terminal.result(folders, () => [
    'Shared folders:',
    ...folders.map(({ path, source }) => `  ✓ ${path}${source ? ` (copied from ${source})` : ''}`),
  ]);
}
