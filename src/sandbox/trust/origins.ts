// Where the resolved stack's values come from. Compose can read the shell, and any file of this machine through
// `env_file` or `include`. Rather than interpret those, look for text that the sandbox's own files don't have.
import { join } from 'node:path';
import { isInside, isRegularFile, readBytes, realPath, unlessUnreadable } from '../../system/files.ts';
import { dotenvPaths } from '../files/env-file.ts';
import { composeProjectOf } from '../record/environment.ts';
import type { Stack } from '../stack/stack.ts';

const LONGEST_COMPOSE_WORD = 12;
const ENV_FILE_LIST = /"env_file": *\[[^\]]*\]/g;
const QUOTED_PATH = /"\/(?:\\.|[^"\\])*"/g;
const VARIABLE_NAME = /(?<=\$\{?)[A-Za-z_]\w*|(?<=")[A-Za-z_]\w*(?=": null|",?$)/gm;

/** The files in the sandbox's folder that Compose reads variables from. */
export function envFilesOf({ sandbox, source = '' }: Stack): string[] {
  const listed = (source.match(ENV_FILE_LIST)?.join().match(QUOTED_PATH) ?? []).map(
    (path) => JSON.parse(path) as string,
  );
  const copied = Object.keys(sandbox.copied).filter((file) => /(^|\/)\.env[^/]*$/.test(file));
  const paths = [...dotenvPaths(sandbox), ...listed, ...copied.map((file) => join(sandbox.path, file))];
  return [...new Set(paths.map(realPath))].filter(
    (path) => isInside(sandbox.path, path) && isRegularFile(path),
  );
}

/** The shell's variables that the stack names. `inUse` leaves out those that have no effect on it now. */
export function shellVariables(stack: Stack, inUse: boolean): string[] {
  const text = ownText(stack);
  const { env } = composeProjectOf(stack.sandbox);
  if (!inUse) return [...new Set([...(text.match(VARIABLE_NAME) ?? []), ...passedThrough(stack, env)])];
  const resolved = JSON.stringify(stack.model);
  return shellVariables(stack, false).filter((name) => {
    const value = env[name];
    return (
      value &&
      name !== 'PWD' &&
      !(name in stack.sandbox.variables) &&
      resolved.includes(JSON.stringify(value).slice(1, -1))
    );
  });
}

/**
 * The variables that have the shell's value, where no file of the sandbox's sets that. For `environment: [NAME]`,
 * Compose 2.26 prints the value even before interpolation, so its text makes it look like a literal.
 */
function passedThrough(stack: Stack, env: NodeJS.ProcessEnv): string[] {
  const same = Object.values(stack.model.services)
    .flatMap(({ environment, build }) =>
      [environment, build?.args].flatMap((variables) => Object.entries(variables ?? {})),
    )
    .filter(([name, value]) => value && value === env[name]);
  if (same.length === 0) return [];
  const written = textOf([...stack.sandbox.composeFiles, ...envFilesOf(stack)]);
  return same.flatMap(([name, value]) => (written.includes(value ?? '') ? [] : name));
}

/** The settings that have text from outside the sandbox's folder, with that text. */
export function outsideValues(stack: Stack): Record<string, string> {
  const outside = outsideWords(stack);
  const visit = (value: unknown, path: string[]): [string, string][] => {
    if (typeof value === 'object')
      return Object.entries(value ?? {}).flatMap(([key, item]) => visit(item, [...path, key]));
    // Elsewhere Compose adds words of its own, such as `successfully` and sizes in bytes.
    const isVariable = /^(environment|args)$/.test(path.at(-2) ?? '');
    const words = outside(typeof value === 'string' ? value : '').filter(
      (word) => isVariable || word.length > LONGEST_COMPOSE_WORD,
    );
    return words.length > 0 ? [[path.join('.'), words.join(' ')]] : [];
  };
  return Object.fromEntries(visit(stack.model, []));
}

/** Returns a function that lists the words of a value that neither the sandbox's files nor the shell explain. */
export function outsideWords(stack: Stack): (value: string) => string[] {
  // Without the files' text there is nothing to compare with.
  if (stack.source === undefined) return () => [];
  const { env } = composeProjectOf(stack.sandbox);
  const variables = [
    ...shellVariables(stack, false).map((name) => env[name]),
    ...Object.values(stack.sandbox.variables),
  ];
  const text = [ownText(stack), stack.sandbox.path, ...variables].join(' ');
  const known = new Set([...wordsIn(text), ...wordsIn(text.replace(/\\(u[\da-f]{4}|.)/g, ' '))]);
  return (value) => wordsIn(value).filter((word) => !known.has(word) && !isJoined(word, known));
}

function ownText(stack: Stack): string {
  return [stack.source, textOf(envFilesOf(stack))].join('\n');
}

function textOf(files: readonly string[]): string {
  return files.map((path) => unlessUnreadable(() => readBytes(path))).join('\n');
}

function wordsIn(text: string): string[] {
  return text.match(/[A-Za-z\d]+/g) ?? [];
}

/** `v${VERSION}` makes one word out of two. */
function isJoined(word: string, known: ReadonlySet<string>): boolean {
  return (
    word.length <= 64 &&
    Array.from(word, (_, at) => at).some((at) => known.has(word.slice(0, at)) && known.has(word.slice(at)))
  );
}
