import { readText } from './files.ts';
import { shellWord } from './text.ts';

export type Variables = Record<string, string>;

const ASSIGNMENT =
  /\s*(?:(?:export[ \t]+)?([\p{L}\p{N}_.[\]-]+)[ \t]*[=:][^\S\n]*(?:"((?:\\[^]|[^"\\])*)"|'((?:\\[^]|[^'\\])*)'|([^\n]*))|[^\n]*)/guy;
const ESCAPES: Variables = { a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v', $: '$$' };

// Between double quotes a shell runs a backtick, and Compose keeps the backslash that would escape it.
// Both expand a variable, so the file gets one that holds the character.
const BACKTICK = 'KTRDR_BACKTICK';

export function readDotenv(path: string): Variables {
  return parseDotenv(readText(path) ?? '');
}

/**
 * Reads values as Compose does, but leaves `$NAME` as text. The dotenv package differs in ways that spoil
 * passwords: it cuts `a#b` at the hash, and keeps the backslash of `"a\"b"`.
 */
export function parseDotenv(text: string): Variables {
  const assignments = [...text.replace(/\r\n?/g, '\n').matchAll(ASSIGNMENT)];
  return Object.fromEntries(
    assignments.flatMap(([, name, double, single, bare = '']) => {
      if (name === undefined || name === BACKTICK) return [];
      if (single !== undefined) return [[name, single.replaceAll("\\'", "'")]];
      const value = double === undefined ? bare.replace(/ #[^]*/, '').trimEnd() : expandEscapes(double);
      return [[name, value.replace(/\$\$|\$\{KTRDR_BACKTICK\}/g, (match) => (match === '$$' ? '$' : '`'))]];
    }),
  );
}

/** A variable's definition, a comment or any other line, as it is written. */
export interface DotenvEntry {
  name?: string;
  /** The white space before it, line ends included. */
  lead: string;
  definition: string;
}

/** Splits a file so that joining each entry's `lead` and `definition` gives it again. */
export function dotenvEntries(text: string): DotenvEntry[] {
  const entries: DotenvEntry[] = [];
  let pending = '';
  for (const [written, name] of text.matchAll(ASSIGNMENT)) {
    const definition = written.trim();
    const lead = pending + written.slice(0, written.length - written.trimStart().length);
    pending = definition ? written.slice(written.trimEnd().length) : lead;
    const last = entries.at(-1);
    // What follows a closing quote on its line, such as a comment, belongs to that definition.
    if (last && definition && !lead.includes('\n')) last.definition += lead + definition;
    else if (definition) entries.push({ name, lead, definition });
  }
  return [...entries, { lead: pending, definition: '' }];
}

function expandEscapes(text: string): string {
  return text.replace(/\\(?:([abfnrtv$"\\])|0(\d{0,3}))/g, (_, char?: string, digits: string = '') => {
    if (char) return ESCAPES[char] ?? char;
    // Compose drops the zero of an incomplete octal escape.
    return /^[0-3][0-7]{2}$/.test(digits) ? String.fromCodePoint(Number.parseInt(digits, 8)) : `\\${digits}`;
  });
}

/** Sorted lines that Compose and a shell both read back as the same text. */
export function formatDotenv(variables: Variables): string {
  const names = Object.keys(variables).sort();
  const text = names.map((name) => `${name}=${quote(variables[name] ?? '')}\n`).join('');
  return text.includes(`\${${BACKTICK}}`) ? `${BACKTICK}='\`'\n${text}` : text;
}

function quote(value: string): string {
  // Compose has no way to put a quote, or a last backslash, between single quotes.
  if (/'|\\$/.test(value)) return `"${value.replace(/["\\$]/g, '\\$&').replaceAll('`', `\${${BACKTICK}}`)}"`;
  // zsh expands `=name` to a program's path.
  return /(^|:)=/.test(value) ? `'${value}'` : shellWord(value);
}

const NAME = /^[A-Za-z_]\w*$/;

// A sandbox's files may be untrusted, and its variables reach programs on the host.
const CONTROLS_PROGRAMS =
  /^(PATH|HOME|SHELL|SHELLOPTS|ENV|IFS|CDPATH|TMPDIR|ZDOTDIR|PS\d|PROMPT\w*|EDITOR|VISUAL|PAGER|BROWSER|GCONV_PATH|NODE_(OPTIONS|PATH)|KTRDR_HOME|(HTTPS?|ALL|https?|all)_(PROXY|proxy)|(LD|DYLD|BASH|XDG|SSH|GIT|DOCKER|COMPOSE|BUILDX|BUILDKIT)_\w*)$/;

/** Whether a sandbox may set this environment variable: a valid name that doesn't choose what the host runs. */
export function isSettable(name: string): boolean {
  return NAME.test(name) && !CONTROLS_PROGRAMS.test(name);
}
