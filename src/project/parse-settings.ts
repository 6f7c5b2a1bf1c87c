import { closest, distance } from 'fastest-levenshtein';
import { type Document, isMap, isNode, isScalar, LineCounter, parseDocument } from 'yaml';
import * as z from 'zod';
import { KtrdrError, messageOf } from '../system/errors.ts';
import { settingsSchema } from './schema.ts';
import { SETTINGS_LIMIT_KIB, type Settings } from './settings.ts';

const MAX_ALIASES = 100;
const TOO_DEEP = 'lists or mappings are nested too deeply';
const HINT = "Fix the file. ktrdr's docs/configuration.md lists every key.";

/** Reads the text of a `ktrdr.yaml`. An error names `file` and the line. */
export function parseSettings(text: string, file: string): Settings {
  const lineCounter = new LineCounter();
  const invalid = (offset: number, problem: string, hint = HINT) =>
    new KtrdrError('config-invalid', `${file}:${lineCounter.linePos(offset).line || 1}: ${problem}`, {
      hint,
    });
  if (text.length > SETTINGS_LIMIT_KIB * 1024)
    throw invalid(0, `the file is larger than the limit of ${SETTINGS_LIMIT_KIB} KiB`);

  // Pretty errors quote the line, which may hold a secret.
  const document = parseDocument(text, { lineCounter, merge: true, prettyErrors: false });
  const [syntaxError] = document.errors;
  if (syntaxError?.code === 'RESOURCE_EXHAUSTION') throw invalid(syntaxError.pos[0], TOO_DEEP);
  if (syntaxError) {
    const [offset] = syntaxError.pos;
    const line = text.split('\n')[lineCounter.linePos(offset).line - 1] ?? '';
    if (line.includes('\u00a0')) throw invalid(offset, 'a no-break space stands where a plain one must');
    throw invalid(offset, syntaxError.message);
  }
  retypeScalars(document);

  let data: unknown;
  try {
    // A key with no value counts as absent.
    data = document.toJS({ maxAliasCount: MAX_ALIASES, reviver: (_, value) => value ?? undefined });
  } catch (error) {
    if (error instanceof RangeError) throw invalid(0, TOO_DEEP);
    throw invalid(0, `${messageOf(error)} (the limit is ${MAX_ALIASES} aliases)`);
  }

  const result = settingsSchema.safeParse(data ?? {});
  if (result.success) return result.data;
  const [issue] = result.error.issues as [z.core.$ZodIssue];
  const { path, message } = issue;
  if (issue.code !== 'unrecognized_keys')
    throw invalid(offsetOf(document, path), `${z.core.toDotPath(path) || 'the file'}: ${message}`);
  const [key = ''] = issue.keys;
  throw invalid(offsetOf(document, [...path, key]), `unknown key "${key}"`, suggestion(key, path));
}

/** A variable is text as typed, so `1.10` and `007` keep their zeros. `slots` is a number, quoted or not. */
function retypeScalars(document: Document): void {
  const maps = [document.get('env'), document.getIn(['agent', 'env'])];
  for (const { value } of maps.flatMap((env) => (isMap(env) ? env.items : []))) {
    if (isScalar(value) && typeof value.value === 'number') value.value = value.source;
  }
  const slots = document.get('slots');
  if (typeof slots === 'string' && /^\d+$/.test(slots)) document.set('slots', Number(slots));
}

/** Where the key at `path` starts, or else the nearest thing around it. */
function offsetOf(document: Document, path: PropertyKey[]): number {
  if (path.length === 0) return 0;
  const parent = document.getIn(path.slice(0, -1), true);
  const node = isMap(parent)
    ? parent.items.find(({ key }) => isScalar(key) && String(key.value) === path.at(-1))?.key
    : document.getIn(path, true);
  return (isNode(node) ? node.range?.[0] : undefined) ?? offsetOf(document, path.slice(0, -1));
}

function suggestion(key: string, path: PropertyKey[]): string {
  const known = keysAt(settingsSchema, path);
  const nearest = closest(key, known);
  const isClose = distance(key, nearest) <= Math.max(2, key.length / 2);
  return isClose ? `Did you mean "${nearest}"?` : `The keys here are: ${known.join(', ')}.`;
}

function keysAt(schema: unknown, path: PropertyKey[]): string[] {
  const [first, ...rest] = path;
  if (schema instanceof z.ZodObject) {
    return first === undefined ? Object.keys(schema.shape) : keysAt(schema.shape[String(first)], rest);
  }
  if (schema instanceof z.ZodArray) return keysAt(schema.element, rest);
  if (schema instanceof z.ZodDefault) return keysAt(schema.unwrap(), path);
  // What remains is a hook, in one of its several forms.
  return ['service', 'run'];
}
