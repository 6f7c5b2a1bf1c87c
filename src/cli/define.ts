import { type Command, InvalidArgumentError, Option } from 'commander';
import { AGENT_KINDS } from '../project/agent-kinds.ts';
import { KtrdrError } from '../system/errors.ts';
import { Terminal } from './terminal.ts';

/** Receives the terminal, then the command's arguments, then its options. */
export type Handler = (terminal: Terminal, ...input: never[]) => Promise<void>;

interface Definition {
  description: string;
  examples: string[];
  /** Loaded only when the command runs, which keeps start-up short. */
  load: () => Promise<Handler>;
  /** False omits `--json`, for a command whose stdout carries another program's output or a protocol. */
  json?: boolean;
  /** True for a command with long steps, which then get a live line on a terminal. */
  live?: boolean;
}

/** Adds a command such as `create <name>` to `parent`. Chain its own options onto the result. */
export function define(parent: Command, usage: string, definition: Definition): Command {
  return configure(parent.command(usage), definition);
}

/**
 * The same for a command that acts on one sandbox, and so takes `--sandbox`. An argument `[sandbox]` is another way
 * to give that option, and isn't passed to the handler.
 */
export function defineOnSandbox(parent: Command, usage: string, definition: Definition): Command {
  const description = 'act on this sandbox (name or id), from any folder';
  return configure(parent.command(usage).option('--sandbox <name>', description), definition);
}

function configure(command: Command, definition: Definition): Command {
  command.description(definition.description);
  if (definition.json !== false) command.option('--json', 'print the result as JSON');
  if (takesCommandLine(command)) {
    const parseOptions = command.parseOptions.bind(command);
    command.parseOptions = (words) => parseOptions(withSeparator(command, words));
  }
  return command.addHelpText('after', examples(definition.examples)).action(async (...input: unknown[]) => {
    if (command.registeredArguments[0]?.name() === 'sandbox') setSandbox(command, input.shift());
    const terminal = new Terminal(command.opts());
    const { ranOnHost } = await import('./host/dispatch.ts');
    if (await ranOnHost(terminal, command)) return;
    const run = await definition.load();
    const work = () => run(terminal, ...(input as never[]));
    await (definition.live ? terminal.withLiveProgress(work) : work());
  });
}

/** Whether the last argument is another program's command line. */
export function takesCommandLine({ registeredArguments }: Command): boolean {
  const last = registeredArguments.at(-1);
  return last !== undefined && last.variadic && ['command', 'args'].includes(last.name());
}

/**
 * Puts `--` before the other program's command line, so that its options stay its own. Commander's
 * `passThroughOptions` would end ours sooner, at the service in `exec db --sandbox a psql`.
 */
function withSeparator({ options, registeredArguments }: Command, words: string[]): string[] {
  let operands = 0;
  for (let index = 0; index < words.length && words[index] !== '--'; index++) {
    const word = words[index] ?? '';
    if (options.some(({ short, long, required }) => required && [short, long].includes(word))) index++;
    else if (!word.startsWith('-') && ++operands === registeredArguments.length)
      return words.toSpliced(index, 0, '--');
  }
  return words;
}

function setSandbox(command: Command, name: unknown): void {
  if (name === undefined) return;
  if ((command.getOptionValue('sandbox') ?? name) !== name)
    throw new KtrdrError('usage', 'Two sandboxes were named', { hint: 'Leave out --sandbox.' });
  command.setOptionValue('sandbox', name);
}

export function examples(commands: string[]): string {
  return `\nExamples:\n${commands.map((command) => `  $ ${command}`).join('\n')}`;
}

export function wholeNumber(text: string): number {
  if (!/^-?\d+$/.test(text)) throw new InvalidArgumentError('Use a whole number.');
  return Number(text);
}

export function positiveNumber(text: string): number {
  if (text.includes(','))
    throw new InvalidArgumentError('Use a decimal point and no commas, as in 1.50 or 1500.');
  const value = Number(text);
  if (!Number.isFinite(value) || value <= 0) throw new InvalidArgumentError('Use a number above 0.');
  return value;
}

export function positiveWholeNumber(text: string): number {
  return positiveNumber(String(wholeNumber(text)));
}

export function agentOption(description = 'the agent (default: as in ktrdr.yaml, or claude)'): Option {
  return new Option('--agent <kind>', description).choices(AGENT_KINDS);
}
