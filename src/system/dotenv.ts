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
