import { spawn } from 'node:child_process';
import { serviceUrl } from '../../sandbox/stack/services.ts';
import { notice } from '../../system/operation.ts';
import type { Terminal } from '../terminal.ts';
import { currentSandbox } from './current.ts';

export async function run(terminal: Terminal, service: string | undefined): Promise<void> {
  const sandbox = await currentSandbox(terminal);
  const url = serviceUrl(sandbox, service);
  terminal.result({ service: service ?? sandbox.mainService, url }, () => [url]);
  if (!terminal.json) openInBrowser(url, terminal);
}

/** Starts the browser detached, because it outlives this process. */
function openInBrowser(url: string, terminal: Terminal): void {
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
