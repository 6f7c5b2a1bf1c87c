import { initSandbox, reinitSandbox } from '../../sandbox/init.ts';
import { sandboxStatus } from '../../sandbox/status.ts';
import { paint } from '../format.ts';
import type { Terminal } from '../terminal.ts';
import { currentSandbox } from './current.ts';
import { locationLines } from './render.ts';

const OUTCOME_TEXT = {
  adopted: ['Initialized', 'to start'],
  moved: ['Moved', 'to use the new ports'],
  refreshed: ['Refreshed', 'to apply any change'],
};

export async function run(
  terminal: Terminal,
  { name, slot }: { name?: string; slot?: number },
): Promise<void> {
  const options = { name, slot, ...terminal.operation };
  const { sandbox, outcome } = await (terminal.sandboxName === undefined
    ? initSandbox(options)
    : reinitSandbox(await currentSandbox(terminal), options));
  const [done, purpose] = OUTCOME_TEXT[outcome];
  terminal.result(terminal.json && (await sandboxStatus(sandbox, options)), () => [
    `${paint('green', `${done} instance:`)} ${sandbox.name}`,
    ...locationLines(sandbox),
    '',
    `Run 'ktrdr sandbox up' ${purpose}`,
  ]);
}
