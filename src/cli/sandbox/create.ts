import { type CreateOptions, createSandbox, failedFirstStart } from '../../sandbox/create.ts';
import { describeSandbox } from '../../sandbox/status.ts';
import { paint } from '../format.ts';
import type { Terminal } from '../terminal.ts';
import { cdCommand, locationLines } from './location.ts';
import { copyOperation, hookPolicy } from './options.ts';

type CreateFlags = Omit<CreateOptions, 'name'> & { up?: boolean };

export async function createCommand(terminal: Terminal, name: string, flags: CreateFlags): Promise<void> {
  const { up: start, ...options } = flags;
  const sandbox = await createSandbox({
    name,
    ...options,
    ...hookPolicy(terminal, flags),
    ...copyOperation(terminal),
  });
  const created = [`${paint('green', 'Created instance:')} ${sandbox.name}`, ...locationLines(sandbox), ''];
  if (!start) {
    return terminal.result(await describeSandbox(sandbox, []), () => [
      ...created,
      `Run '${cdCommand(sandbox.path)} && ktrdr sandbox up' to start`,
    ]);
  }
  terminal.print(created.join('\n'));
  const goThere = () => [`Go there with: ${cdCommand(sandbox.path)}`];
  const { startAndReport } = await import('./lifecycle.ts');
  await startAndReport(terminal, sandbox, hookPolicy(terminal, flags), goThere).catch((error: unknown) => {
    throw failedFirstStart(sandbox, error);
  });
}
