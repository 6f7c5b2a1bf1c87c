import type { Command, Option } from 'commander';

/** What the word under the cursor is, on a command line that is being typed. */
export interface Position {
  command: Command;
  /** The option whose value it is. */
  option?: Option;
  /** Or else the name of the argument that it is. */
  argument?: string;
  /** The value of an earlier `--sandbox`. */
  sandbox?: string;
}

/** Reads the words before the cursor. Undefined after `--`, where the words are another program's. */
export function positionAfter(program: Command, words: readonly string[]): Position | undefined {
  if (words.includes('--')) return undefined;
  const position: Position = { command: program };
  let given = 0;
  // bash splits `--sandbox=name` into three words.
  for (const word of words.flatMap((typed) =>
    typed.startsWith('--') || typed === '=' ? typed.split('=').filter(Boolean) : typed,
  )) {
    const { command, option } = position;
    const subcommand = command.commands.find((candidate) => candidate.name() === word);
    if (option) {
      if (option.long === '--sandbox') position.sandbox = word;
      position.option = undefined;
    } else if (word.startsWith('-')) {
      position.option = command.options.find(
        ({ short, long, required }) => required && [short, long].includes(word),
      );
    } else if (subcommand) position.command = subcommand;
    else given++;
  }
  const last = position.command.registeredArguments.at(-1);
  const argument = position.command.registeredArguments[given] ?? (last?.variadic ? last : undefined);
  return { ...position, argument: argument?.name() };
}
