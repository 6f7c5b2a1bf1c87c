import { readText } from './files.ts';
import { shellWord } from './text.ts';

export type Variables = Record<string, string>;

const ASSIGNMENT =
  /^[^\S\n]*(?:export[ \t]+)?([\w.-]+)[ \t]*[=:](?:[ \t]*"((?:\\[^]|[^"\\])*)"|[ \t]*'((?:\\[^]|[^'\\])*)'|(.*))/gm;
const ESCAPES: Variables = { n: '\n', r: '\r', t: '\t' };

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
    assignments.map(([, name = '', double, single, bare = '']) => [
      name,
      double?.replace(/\\([nrt"\\$])/g, (_, char: string) => ESCAPES[char] ?? char) ??
        single?.replaceAll("\\'", "'") ??
        bare.replace(/\s#.*/, '').trim(),
    ]),
  );
}

/** Sorted lines that Compose and a shell both read back as the same text. */
export function formatDotenv(variables: Variables): string {
  const names = Object.keys(variables).sort();
  return names.map((name) => `${name}=${quote(variables[name] ?? '')}\n`).join('');
}

function quote(value: string): string {
  // Compose has no way to put a quote, or a last backslash, between single quotes.
  return /'|\\$/.test(value) ? `"${value.replace(/["\\$]/g, '\\$&')}"` : shellWord(value);
}

const NAME = /^[A-Za-z_]\w*$/;

// A sandbox's files may be untrusted, and its variables reach programs on the host.
const CONTROLS_PROGRAMS =
  /^(PATH|HOME|SHELL|SHELLOPTS|ENV|IFS|CDPATH|TMPDIR|ZDOTDIR|PS\d|PROMPT\w*|EDITOR|VISUAL|PAGER|BROWSER|GCONV_PATH|NODE_(OPTIONS|PATH)|KTRDR_HOME|(HTTPS?|ALL|https?|all)_(PROXY|proxy)|(LD|DYLD|BASH|XDG|SSH|GIT|DOCKER|COMPOSE|BUILDX|BUILDKIT)_\w*)$/;

/** Whether a sandbox may set this environment variable: a valid name that doesn't choose what the host runs. */
export function isSettable(name: string): boolean {
  return NAME.test(name) && !CONTROLS_PROGRAMS.test(name);
}
