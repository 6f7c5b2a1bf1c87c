import type { Command, Option } from 'commander';
import { allHosts } from '../../remote/record/host.ts';
import { allMirrors } from '../../remote/record/mirror.ts';
import { loadCatalog } from '../../sandbox/catalog.ts';
import { findRecord } from '../../sandbox/find.ts';
import { takesCommandLine } from '../define.ts';
import { expandShortVerb, SHORT_VERBS } from '../short-verbs.ts';
import { SCRIPTS } from './script.ts';

type Candidate = [value: string, description: string];

/** Prints the completions of the last of `words`: the word under the cursor, which may be empty. */
export async function printCandidates(program: Command, words: string[]): Promise<void> {
  const typed = words.at(-1) ?? '';
  const position = positionAfter(program, expandShortVerb(words.slice(0, -1)));
  // Completion must never print an error. Outside a sandbox, for example, it just offers no services.
  const all = position ? await candidatesAt(position, typed).catch(() => []) : [];
  // Offer only plain words: a service's name comes from an untrusted branch, and bash inserts it unquoted.
  const matching = all.filter(([value]) => value.startsWith(typed) && /^[\w./-]+$/.test(value));
  process.stdout.write(matching.map((candidate) => `${candidate.join('\t')}\n`).join(''));
}

async function candidatesAt(
  { command, option, argument, sandbox }: Position,
  typed: string,
): Promise<Candidate[]> {
  const help = command.createHelp();
  if (option?.long === '--host' || (!option && argument === 'name' && command.parent?.name() === 'host'))
    return allHosts().map(({ name, url }) => [name, url]);
  if (option) return ['--sandbox', '--data-from'].includes(option.long ?? '') ? sandboxNames() : [];
  if (typed.startsWith('-'))
    return help.visibleOptions(command).map(({ long = '', description }) => [long, description]);
  if (argument === 'service' || argument === 'services') {
    return (await findRecord({ name: sandbox })).services.map(({ name }) => [name, 'service']);
  }
  if (argument === 'shell') return Object.keys(SCRIPTS).map((shell) => [shell, 'shell']);
  if (argument === 'sandbox' || (argument && ['destroy', 'use'].includes(command.name())))
    return sandboxNames();
  if (argument && command.name() === 'switch') return switchCandidates();
  return [
    ...help.visibleCommands(command).map((verb): Candidate => [verb.name(), verb.description()]),
    ...[...(command.parent ? [] : SHORT_VERBS)].map(
      ([short, verb]): Candidate => [short, `Short for sandbox ${verb}`],
    ),
  ];
}

async function switchCandidates(): Promise<Candidate[]> {
  const targets = await (await import('../../sandbox/switch.ts')).switchTargets();
  const candidates = targets.flatMap(({ target, kind, branch = target }): Candidate[] => [
    [target, kind],
    [branch, kind],
  ]);
  return [...new Map(candidates)];
}

async function sandboxNames(): Promise<Candidate[]> {
  const { registered } = await loadCatalog({});
  const all = [...registered, ...allMirrors().flatMap(({ sandboxes }) => sandboxes)];
  const isUnique = (name: string) => all.filter((sandbox) => sandbox.name === name).length === 1;
  return all.map(({ id, name, project }) => [isUnique(name) ? name : id, project]);
}

/** The role of the word under the cursor in a partly typed command line. */
interface Position {
  command: Command;
  /** Set when the word is this option's value. */
  option?: Option;
  /** Otherwise, the name of the positional argument. */
  argument?: string;
  /** The value of an earlier `--sandbox`. */
  sandbox?: string;
}

/** Parses the words before the cursor. Returns undefined where the next belongs to another program. */
function positionAfter(program: Command, words: readonly string[]): Position | undefined {
  if (words.includes('--')) return undefined;
  const position: Position = { command: program };
  let argumentCount = 0;
  // bash splits `--sandbox=name` into three words.
  for (const word of words.flatMap((typed) =>
    typed.startsWith('--') || typed === '=' ? typed.split('=').filter(Boolean) : typed,
  )) {
    const { command, option } = position;
    const subcommand = command.commands.find((candidate) => candidate.name() === word);
    if (option) {
      if (option.long === '--sandbox') position.sandbox = word;
      position.option = undefined;
    } else if (/^-./.test(word)) {
      position.option = command.options.find(
        ({ short, long, required }) => required && [short, long].includes(word),
      );
    } else if (subcommand) position.command = subcommand;
    else argumentCount++;
  }
  if (takesCommandLine(position.command) && argumentCount >= position.command.registeredArguments.length)
    return undefined;
  const last = position.command.registeredArguments.at(-1);
  const argument = position.command.registeredArguments[argumentCount] ?? (last?.variadic ? last : undefined);
  return { ...position, argument: argument?.name() };
}
