// The names in a script's docker commands. A container called `postgres` shares its name with a user, a service
// and an image, so a word is changed only where the command takes the name of a container, volume or network.
import {
  type Edit,
  isOwn,
  leadingName,
  lookUp,
  type NameKind,
  projectFor,
  type Rules,
  replacement,
} from './rules.ts';

/** `docker`, `$(DOCKER)` or `$DOCKER`, and its arguments up to the end of the command. */
export const COMMAND =
  /(?:(?<![\w.-])(?:docker(?:\.exe)?|podman)|\$[({]?DOCKER[)}]?)[ \t]+((?:\\\r?\n|\$\(\w+\)|[^\n;|&`)]){1,2000})/g;
const WORD = /(?:\\?"[^"\n]*"|'[^'\n]*'|[^\s\\])+/g;
const VARIABLE = /^\$\$?[({]?(\w+)/;

const TAKES_ONE = /^(exec|attach|top|port|commit|export|diff|rename)$/;
const TAKES_MANY = /^(logs|start|stop|restart|rm|kill|inspect|stats|wait|pause|unpause|update)$/;
/** The options of `docker exec` that have a value. */
const EXEC_OPTION = /^(-[dit]*[euw]|--(env|env-file|user|workdir|detach-keys))$/;
/** The options of `docker run` whose value starts with a name. */
const RUN_OPTIONS: Record<string, NameKind> = {
  '-v': 'volumes',
  '--volume': 'volumes',
  '--network': 'networks',
  '--net': 'networks',
  '--name': 'containers',
  '--link': 'containers',
  '--volumes-from': 'containers',
};

interface Word {
  start: number;
  text: string;
}

export function scriptEdits(text: string, rules: Rules): Edit[] {
  const edits: Edit[] = [];
  const variables = new Map<string, NameKind>();
  const rename = (kind: NameKind, { start, text: word }: Word) => {
    const name = leadingName(word);
    const own = lookUp(rules.names[kind], name);
    if (own && own !== name && !word.startsWith('$', name.length)) edits.push(replacement(start, name, own));
  };

  for (const { index, 0: command, 1: rest = '' } of text.matchAll(COMMAND)) {
    const offset = index + command.length - rest.length;
    const words = [...rest.matchAll(WORD)].map((word) => ({ start: offset + word.index, text: word[0] }));
    for (const [kind, word] of namesIn(words)) {
      const unquoted = after(word, /^\\?["']/);
      const variable = VARIABLE.exec(unquoted.text)?.[1];
      if (variable) variables.set(variable, kind);
      rename(kind, after(unquoted, /^\$\{\w+:?-/));
    }
    edits.push(...publishEdits(rest, offset, rules));
  }
  for (const { index, 0: lead, 1: name = '' } of text.matchAll(ASSIGNMENT)) {
    const [kind, start] = [variables.get(name), index + lead.length];
    if (kind) rename(kind, { start, text: text.slice(start, start + 256) });
  }
  return [...edits, ...projectEdits(text, rules, false)];
}

const PUBLISHED_PORT = /(?<=\s(?:-p|--publish)[ =]\\?["']?(?:[\d.]+:)?)\d+(?=:\d+(?![\d.:]))/g;

/** A container on main's port would get the requests of main's clients whenever main's own is down. */
function publishEdits(command: string, offset: number, { ports }: Rules): Edit[] {
  return [...command.matchAll(PUBLISHED_PORT)].flatMap(({ index, 0: digits }) => {
    const own = lookUp(ports, digits);
    return own ? replacement(offset + index, digits, String(own)) : [];
  });
}

/** In a shell or a Makefile, up to the value or to the default in `${NAME:-default}`. */
export const ASSIGNMENT =
  /^[ \t]*(?:(?:export|local|readonly)[ \t]+)?(\w+)[ \t]*[:?]?=[ \t]*["']?(?:\$\{\w+:?-)?/gm;

function namesIn(words: Word[]): [NameKind, Word][] {
  const [first, ...rest] = words[0]?.text === 'container' ? words.slice(1) : words;
  const verb = first?.text ?? '';
  const operands = rest.filter(
    ({ text }, index) => !text.startsWith('-') && !EXEC_OPTION.test(rest[index - 1]?.text ?? ''),
  );
  const as = (kind: NameKind, names: Word[]) => names.map((word): [NameKind, Word] => [kind, word]);
  if (TAKES_ONE.test(verb)) return as('containers', operands.slice(0, 1));
  if (verb === 'cp')
    return as(
      'containers',
      operands.filter(({ text }) => text.includes(':')),
    );
  if (TAKES_MANY.test(verb)) return as('containers', operands);
  if (verb === 'volume') return as('volumes', operands.slice(1));
  if (verb === 'network' && operands[0]?.text.endsWith('connect'))
    return [...as('networks', operands.slice(1, 2)), ...as('containers', operands.slice(2))];
  if (verb === 'network') return as('networks', operands.slice(1));
  if (verb !== 'run' && verb !== 'create') return [];
  return rest.flatMap((word, index) => {
    const [option = '', joined] = word.text.split('=');
    const value = joined === undefined ? rest[index + 1] : after(word, /^[^=]*=/);
    const kind = lookUp(RUN_OPTIONS, option);
    if (!kind || !value) return [];
    const container = after(value, /^container:/);
    return container.start > value.start ? as('containers', [container]) : as(kind, [value]);
  });
}

function after({ start, text }: Word, prefix: RegExp): Word {
  const length = prefix.exec(text)?.[0].length ?? 0;
  return { start: start + length, text: text.slice(length) };
}

const PROJECT_VARIABLE = /(?<![\w{])COMPOSE_PROJECT_NAME[ \t]*[:?]?=[ \t]*["']?([^\s"']+)/g;
/** `-p` among Compose's own options. After the subcommand, it publishes a port or is a program's. */
const PROJECT_OPTION =
  /(?:docker[ -]compose|\$[({]?(?:\w*COMPOSE|DC)[)}]?)(?:(?:[ \t]|\\\r?\n)+-[\w-]+(?:[ =][^\s-]\S*)?){0,20}?(?:[ \t]|\\\r?\n)+(?:-p|--project-name)[ =]\\?["']?([^\s"'\\]+)/g;

/** `ofStack` says that the file sets the stack's project, whatever it calls it. */
export function projectEdits(text: string, rules: Rules, ofStack: boolean): Edit[] {
  return [...text.matchAll(PROJECT_VARIABLE), ...text.matchAll(PROJECT_OPTION)].flatMap(
    ({ index, 0: written, 1: value = '' }) => {
      const name = leadingName(value);
      if (isOwn(value, rules) || !/^[\w$]/.test(value)) return [];
      const start = index + written.length - value.length;
      if (!value.includes('$')) return replacement(start, name, ofStack ? rules.id : projectFor(name, rules));
      return replacement(start, name, `${rules.id}_${name}`);
    },
  );
}
