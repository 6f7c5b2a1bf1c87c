import { spawn } from 'node:child_process';
import { notice } from '../system/operation.ts';
import type { Terminal } from './terminal.ts';

/** The browser outlives us, so it isn't waited for. */
export function openInBrowser(url: string, terminal: Terminal): void {
  const program = process.env.BROWSER || (process.platform === 'darwin' ? 'open' : 'xdg-open');
  spawn(program, [url], { stdio: 'ignore', detached: true })
    .once('error', () =>
      notice(terminal.operation, {
        code: 'no-browser',
        subject: program,
        message: `No browser was opened: ${program} could not be run`,
        hint: 'Open the URL yourself, or set BROWSER.',
      }),
    )
    .unref();
}
