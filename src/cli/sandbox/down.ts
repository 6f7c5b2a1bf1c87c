import { down } from '../../sandbox/down.ts';
import { describeSandbox } from '../../sandbox/status.ts';
import { paint } from '../format.ts';
import type { Terminal } from '../terminal.ts';
import { currentSandbox } from './current.ts';

export async function run(terminal: Terminal, { volumes }: { volumes?: boolean }): Promise<void> {
  const sandbox = await down(await currentSandbox(terminal), { volumes, ...terminal.operation });
  terminal.result(await describeSandbox(sandbox, []), () => [paint('green', 'Instance stopped')]);
}
