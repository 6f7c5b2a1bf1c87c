import { findSandbox } from '../../sandbox/find.ts';
import { hostOf, portOwner } from '../../sandbox/record/sandbox.ts';
import { sandboxStatus } from '../../sandbox/status.ts';
import { stopUsing, useSandbox } from '../../sandbox/use.ts';
import { KtrdrError } from '../../system/errors.ts';
import { paint } from '../format.ts';
import type { Terminal } from '../terminal.ts';
import { reportSandbox } from './status.ts';

export async function useCommand(
  terminal: Terminal,
  name: string | undefined,
  { off }: { off?: boolean },
): Promise<void> {
  if (off && name !== undefined)
    throw new KtrdrError('usage', '--off takes no name', {
      hint: "Run 'ktrdr sandbox use --off' in the repository.",
    });
  if (off) {
    const sandboxes = await stopUsing(terminal.operation);
    const statuses = await Promise.all(
      sandboxes.map((sandbox) => sandboxStatus(sandbox, terminal.operation)),
    );
    return terminal.result(statuses, () => [
      sandboxes.length > 0
        ? `The real ports no longer lead to ${sandboxes.map((sandbox) => sandbox.name).join(', ')}`
        : 'No sandbox had the real ports',
    ]);
  }
  const sandbox = await findSandbox({ name, ...terminal.operation });
  const ports = await useSandbox(sandbox, terminal.operation);
  await reportSandbox(terminal, sandbox, [
    paint('green', `The project's real ports now lead to ${sandbox.name}`),
    ...ports.map((port) => `  ${portOwner(port)}: ${hostOf(port)}:${port.original} → ${port.published}`),
    "Tools in the main checkout reach this sandbox's data too, until: ktrdr sandbox use --off",
  ]);
}
