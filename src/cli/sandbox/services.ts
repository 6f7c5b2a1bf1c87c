import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { type LogLine, streamLogs } from '../../sandbox/logs.ts';
import { serviceUrl } from '../../sandbox/stack/services.ts';
import { KtrdrError } from '../../system/errors.ts';
import { notice } from '../../system/operation.ts';
import { paint, printable } from '../format.ts';
import type { Terminal } from '../terminal.ts';
import { currentSandbox } from './current.ts';

export async function logsCommand(
  terminal: Terminal,
  services: string[],
  { follow, tail }: { follow?: boolean; tail?: number },
): Promise<void> {
  if (follow && terminal.json) {
    throw new KtrdrError('usage', '--json prints one value, so it cannot follow', {
      hint: 'Leave out --follow or --json.',
    });
  }
  const sandbox = await currentSandbox(terminal);
  const collected: LogLine[] = [];
  const { signal } = terminal.operation;
  let drained: Promise<unknown> | undefined;
  const print = ({ source, text }: LogLine) => {
    terminal.print(`${paint('cyan', `${source} |`)} ${printable(text)}`);
    // Wait for a slow reader such as `less`, or the whole log would pile up in memory.
    if (process.stdout.writableNeedDrain)
      drained ??= once(process.stdout, 'drain', { signal }).then(() => (drained = undefined));
    return drained;
  };
  const onLine = terminal.json ? (line: LogLine) => collected.push(line) : print;
  // Once the reader has closed the pipe, --follow would otherwise never end.
  process.stdout.once('error', () => process.exit());
  await streamLogs(sandbox, { services, follow, tail, onLine, ...terminal.operation });
  terminal.result(collected);
}

export async function openCommand(terminal: Terminal, service: string | undefined): Promise<void> {
  const sandbox = await currentSandbox(terminal);
  const url = serviceUrl(sandbox, service);
  terminal.result({ service: service ?? sandbox.mainService, url }, () => [url]);
  if (!terminal.json) openInBrowser(url, terminal);
}

/** Starts the browser detached, because it outlives this process. */
export function openInBrowser(url: string, terminal: Terminal): void {
  const program = process.env.BROWSER || (process.platform === 'darwin' ? 'open' : 'xdg-open');
  const message = `No browser was opened: ${program} could not be run`;
  const hint = 'Open the URL yourself, or set BROWSER.';
  spawn(program, [url], { stdio: 'ignore', detached: true })
    .once('error', () => notice(terminal.operation, { code: 'no-browser', subject: program, message, hint }))
    .unref();
}
