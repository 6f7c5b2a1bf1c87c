#!/usr/bin/env node
import { Terminal } from './terminal.ts';

// Prompts and scripts call these all day. With no options there is nothing to parse, and loading the parser
// would take longer than they do.
const QUICK_COMMANDS = new Map([
  ['env', () => import('./sandbox/env.ts')],
  ['list', () => import('./sandbox/list.ts')],
  ['status', () => import('./sandbox/status.ts')],
]);

// A reader such as `head` may close the pipe early. The work goes on, with no one listening.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
  });
}

void main(process.argv.slice(2));

async function main(args: string[]): Promise<void> {
  const [group, verb = ''] = args;
  const quick = args.length === 2 && group === 'sandbox' && QUICK_COMMANDS.get(verb);
  try {
    if (quick) await (await quick()).run(new Terminal({}));
    else await (await import('./program.ts')).runProgram(args);
  } catch (error) {
    const own = args.includes('--') ? args.slice(0, args.indexOf('--')) : args;
    new Terminal({ json: own.includes('--json') }).fail(error);
  }
}
