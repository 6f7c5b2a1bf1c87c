import { relative } from 'node:path';
import { type CreateOptions, createSandbox, failedFirstStart } from '../../sandbox/create.ts';
import { describeSandbox } from '../../sandbox/status.ts';
import { workingFolder } from '../../system/files.ts';
import { shellWord } from '../../system/text.ts';
import { paint } from '../format.ts';
import type { Terminal } from '../terminal.ts';
import { locationLines } from './render.ts';

type Options = Omit<CreateOptions, 'name'> & { up?: boolean };

export async function run(terminal: Terminal, name: string, { up, ...options }: Options): Promise<void> {
  const sandbox = await createSandbox({ name, ...options, ...terminal.operation });
  const cdCommand = `cd ${shellWord(relative(workingFolder(), sandbox.path) || '.')}`;
  const created = [`${paint('green', 'Created instance:')} ${sandbox.name}`, ...locationLines(sandbox), ''];
  if (!up) {
    return terminal.result(await describeSandbox(sandbox, []), () => [
      ...created,
      `Run '${cdCommand} && ktrdr sandbox up' to start`,
    ]);
  }
  terminal.print(created.join('\n'));
  const { startAndReport } = await import('./up.ts');
  await startAndReport(terminal, sandbox, {}, () => [`Go there with: ${cdCommand}`]).catch(
    (error: unknown) => {
      throw failedFirstStart(sandbox, error);
    },
  );
}
