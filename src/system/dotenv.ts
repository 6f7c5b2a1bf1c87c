import { parse } from 'dotenv';
import { readText } from './files.ts';
import { shellWord } from './text.ts';

export type Variables = Record<string, string>;

export function readDotenv(path: string): Variables {
  return parseDotenv(readText(path) ?? '');
}

export function parseDotenv(text: string): Variables {
  return parse(text);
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
