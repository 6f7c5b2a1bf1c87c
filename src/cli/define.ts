import { type Command, InvalidArgumentError, Option } from 'commander';
import { AGENT_KINDS } from '../project/agent-kinds.ts';
import { Terminal } from './terminal.ts';

/** Receives the terminal, then the command's arguments, then its options. */
type Handler = (terminal: Terminal, ...input: never[]) => Promise<void>;

interface Definition {
  description: string;
  examples: string[];
  /** Loaded only when the command runs, which keeps start-up short. */
  load: () => Promise<Handler>;
  /** False omits `--json`, for a command whose stdout carries another program's output or a protocol. */
  json?: boolean;
}

/** Adds a command such as `create <name>` to `parent`. Chain its own options onto the result. */
export function define(parent: Command, usage: string, definition: Definition): Command {
  return configure(parent.command(usage), definition);
}

/** The same for a command that acts on one sandbox, and so takes `--sandbox`. */
export function defineOnSandbox(parent: Command, usage: string, definition: Definition): Command {
  const description = 'act on this sandbox (name or id), from any folder';
  return configure(parent.command(usage).option('--sandbox <name>', description), definition);
}

function configure(command: Command, definition: Definition): Command {
  command.description(definition.description);
  if (definition.json !== false) command.option('--json', 'print the result as JSON');
  return command.addHelpText('after', examples(definition.examples)).action(async (...input: unknown[]) => {
    const run = await definition.load();
    await run(new Terminal(command.opts()), ...(input as never[]));
  });
}

export function examples(commands: string[]): string {
  return `\nExamples:\n${commands.map((command) => `  $ ${command}`).join('\n')}`;
}

export function wholeNumber(text: string): number {
  if (!/^-?\d+$/.test(text)) throw new InvalidArgumentError('Use a whole number.');
  return Number(text);
}

export function positiveNumber(text: string): number {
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
