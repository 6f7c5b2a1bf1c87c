import type { Terminal } from '../terminal.ts';
import { run as exec } from './exec.ts';

const BASH_OR_SH = 'if command -v bash >/dev/null; then exec bash; else exec sh; fi';

export async function run(terminal: Terminal): Promise<void> {
  if (terminal.interactive) {
    terminal.log("Try 'claude' or 'stack status'. Commits reach the sandbox's branch when you exit.", 'dim');
  }
  await exec(terminal, ['sh', '-c', BASH_OR_SH]);
}
