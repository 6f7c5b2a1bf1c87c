#!/usr/bin/env node
import { Terminal } from './terminal.ts';

// Prompts and scripts call these, and `exec`, often. Without options there is nothing to parse, and loading the parser
// would add a fifth to their time.
const QUICK_COMMANDS = new Map([
  ['env', async () => (await import('./sandbox/env.ts')).envCommand],
  ['list', async () => (await import('./sandbox/status.ts')).listCommand],
  ['status', async () => (await import('./sandbox/status.ts')).statusCommand],
]);

// A reader such as `head` may close the pipe early. The command still finishes its work.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code === 'EPIPE') return;
    if (stream === process.stdout)
      process.stderr.write(`Error: The output could not be written: ${error.message}\n`);
    process.exit(1);
  });
}

void main(process.argv.slice(2));

async function main(args: string[]): Promise<void> {
  const [group, verb = '', service = '', separator, ...argv] = args;
  const quick = args.length === 2 && group === 'sandbox' && QUICK_COMMANDS.get(verb);
  try {
    if (quick) await (await quick())(new Terminal({}));
    else if (
      group === 'sandbox' &&
      verb === 'exec' &&
      !service.startsWith('-') &&
      separator === '--' &&
      argv[0]
    )
      await (await import('./sandbox/exec.ts')).execCommand(new Terminal({}), service, argv);
    else await (await import('./program.ts')).runProgram(args);
  } catch (error) {
    const ownArgs = args.includes('--') ? args.slice(0, args.indexOf('--')) : args;
    new Terminal({ json: ownArgs.includes('--json') }).fail(error);
  }
}
