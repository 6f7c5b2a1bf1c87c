import { type InitOptions, initSandbox, reinitSandbox } from '../../sandbox/init.ts';
import { initShared } from '../../sandbox/init-shared.ts';
import { paint } from '../format.ts';
import type { Terminal } from '../terminal.ts';
import { currentSandbox } from './current.ts';
import { locationLines } from './location.ts';
import { copyOperation, hookPolicy } from './options.ts';
import { reportSandbox } from './status.ts';

const OUTCOME_TEXT = {
  adopted: ['Initialized', 'to start'],
  moved: ['Moved', 'to use the new ports'],
  refreshed: ['Refreshed', 'to apply any change'],
};

export async function initCommand(terminal: Terminal, flags: InitOptions & { up?: boolean }): Promise<void> {
  const { name, slot, dataFrom } = flags;
  const options = { name, slot, dataFrom, ...copyOperation(terminal) };
  const { sandbox, outcome } = await (terminal.sandboxName === undefined
    ? initSandbox(options)
    : reinitSandbox(await currentSandbox(terminal), options));
  const [done, purpose] = OUTCOME_TEXT[outcome];
  const lines = [`${paint('green', `${done} instance:`)} ${sandbox.name}`, ...locationLines(sandbox), ''];
  if (!flags.up) return reportSandbox(terminal, sandbox, [...lines, `Run 'ktrdr sandbox up' ${purpose}`]);
  terminal.print(lines.join('\n'));
  const { startAndReport } = await import('./lifecycle.ts');
  await startAndReport(terminal, sandbox, hookPolicy(terminal, {}), () => []);
}

export async function initSharedCommand(terminal: Terminal, { from }: { from?: string }): Promise<void> {
  const folders = initShared({ from, onEvent: (event) => terminal.show(event) });
  terminal.result(folders, () => [
    'Shared folders:',
    ...folders.map(({ path, source }) => `  ✓ ${path}${source ? ` (copied from ${source})` : ''}`),
  ]);
}
