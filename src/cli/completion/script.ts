import { KtrdrError } from '../../system/errors.ts';
import type { Terminal } from '../terminal.ts';
import { SCRIPTS } from './scripts.ts';

export async function run(terminal: Terminal, shell: string): Promise<void> {
  const script = Object.hasOwn(SCRIPTS, shell) ? SCRIPTS[shell] : undefined;
  if (script) return terminal.print(script);
  const hint = `Choose one of: ${Object.keys(SCRIPTS).join(', ')}.`;
  throw new KtrdrError('usage', `There is no completion for ${JSON.stringify(shell)}`, { hint });
}
