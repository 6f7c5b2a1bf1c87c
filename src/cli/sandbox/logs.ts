import { once } from 'node:events';
import { type LogLine, streamLogs } from '../../sandbox/logs.ts';
import { KtrdrError } from '../../system/errors.ts';
import { paint, printable } from '../format.ts';
import type { Terminal } from '../terminal.ts';
import { currentSandbox } from './current.ts';

export async function run(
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
