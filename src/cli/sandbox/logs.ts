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
  const print = ({ source, text }: LogLine) =>
    terminal.print(`${paint('cyan', `${source} |`)} ${printable(text)}`);
  const onLine = terminal.json ? (line: LogLine) => collected.push(line) : print;
  // With no one left to read, following would never end.
  process.stdout.once('error', () => process.exit());
  await streamLogs(sandbox, { services, follow, tail, onLine, ...terminal.operation });
  terminal.result(collected);
}
