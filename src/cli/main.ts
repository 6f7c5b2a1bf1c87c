#!/usr/bin/env node
import type { Handler } from './define.ts';
import { expandShortVerb } from './short-verbs.ts';
import { Terminal } from './terminal.ts';

interface QuickCommand {
  /** The handler's arguments, or undefined if the words after the verb need the parser. */
  read: (words: string[]) => unknown[] | undefined;
  load: () => Promise<Handler>;
}

// Prompts and scripts call these sandbox verbs often. With no option but --json there is nothing to parse, and loading the
// parser would add a fifth to their time.
const QUICK_COMMANDS = new Map<string, QuickCommand>([
  ['env', { read: noWords, load: async () => (await import('./sandbox/env.ts')).envCommand }],
  ['list', { read: noWords, load: async () => (await import('./sandbox/list.ts')).listCommand }],
  ['status', { read: noWords, load: async () => (await import('./sandbox/status.ts')).statusCommand }],
  ['exec', { read: serviceAndCommand, load: async () => (await import('./sandbox/exec.ts')).execCommand }],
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

void main(expandShortVerb(process.argv.slice(2)));

async function main(args: string[]): Promise<void> {
  const [group, verb = '', ...words] = args;
  const quick = group === 'sandbox' ? QUICK_COMMANDS.get(verb) : undefined;
  const json = words.length === 1 && words[0] === '--json';
  const input = quick?.read(json ? [] : words);
  if (!quick || !input) return (await import('./program.ts')).runProgram(args);
  const [terminal, run] = [new Terminal({ json }), await quick.load()];
  await run(terminal, ...(input as never[])).catch((error: unknown) => terminal.fail(error));
}

function noWords(words: string[]): [] | undefined {
  return words.length === 0 ? [] : undefined;
}

function serviceAndCommand([service, ...rest]: string[]): [string, string[]] | undefined {
  const argv = rest[0] === '--' ? rest.slice(1) : rest;
  const isOperand = (word = '-') => !word.startsWith('-');
  return service && isOperand(service) && isOperand(argv[0]) ? [service, argv] : undefined;
}
