import { sandboxVariables } from '../../sandbox/record/environment.ts';
import { shellWord } from '../../system/text.ts';
import type { Terminal } from '../terminal.ts';
import { currentSandbox } from './current.ts';

export async function envCommand(terminal: Terminal): Promise<void> {
  const variables = sandboxVariables(await currentSandbox(terminal));
  terminal.result(variables, () =>
    Object.keys(variables)
      .sort()
      .map((name) => `export ${name}=${shellWord(variables[name] ?? '')}`),
  );
}
