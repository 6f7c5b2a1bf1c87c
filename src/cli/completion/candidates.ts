import type { Command } from 'commander';
import { loadCatalog } from '../../sandbox/catalog.ts';
import { findRecord } from '../../sandbox/find.ts';
import { type Position, positionAfter } from './position.ts';
import { SCRIPTS } from './scripts.ts';

type Candidate = [value: string, description: string];

/** `words` ends with the one under the cursor, which may be empty. */
export async function printCandidates(program: Command, words: string[]): Promise<void> {
  const typed = words.at(-1) ?? '';
  const position = positionAfter(program, words.slice(0, -1));
  // Outside a sandbox there are no services to offer, and Tab is no place for an error.
  const all = position ? await candidatesAt(position, typed).catch(() => []) : [];
  // A service's name comes from a branch, and bash inserts it unquoted.
  const fitting = all.filter(([value]) => value.startsWith(typed) && /^[\w.-]+$/.test(value));
  process.stdout.write(fitting.map((candidate) => `${candidate.join('\t')}\n`).join(''));
}

async function candidatesAt(
  { command, option, argument, sandbox }: Position,
  typed: string,
): Promise<Candidate[]> {
  const help = command.createHelp();
  if (option) return ['--sandbox', '--data-from'].includes(option.long ?? '') ? sandboxNames() : [];
  if (typed.startsWith('-'))
    return help.visibleOptions(command).map(({ long = '', description }) => [long, description]);
  if (argument === 'service' || argument === 'services') {
    return (await findRecord({ name: sandbox })).services.map(({ name }) => [name, 'service']);
  }
  if (argument === 'shell') return Object.keys(SCRIPTS).map((shell) => [shell, 'shell']);
  if (argument && command.name() === 'destroy') return sandboxNames();
  return help.visibleCommands(command).map((subcommand) => [subcommand.name(), subcommand.description()]);
}

async function sandboxNames(): Promise<Candidate[]> {
  const { registered } = await loadCatalog({});
  const isUnique = (name: string) => registered.filter((sandbox) => sandbox.name === name).length === 1;
  return registered.map(({ id, name, project }) => [isUnique(name) ? name : id, project]);
}
