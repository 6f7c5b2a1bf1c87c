import { hasCode, KtrdrError } from './errors.ts';
import { readText, writeAtomic } from './files.ts';

const LIMIT_MIB = 16;

/** Reads a JSON file that `writeState` wrote. One from a newer release is refused, so it is never overwritten. */
export function readState<T extends object>(path: string, version: number): T | undefined {
  const text = readStateText(path);
  if (text === undefined) return undefined;
  const parsed = parseObject(text);
  if (typeof parsed?.version !== 'number') throw damaged(path);
  const { version: found, ...state } = parsed;
  if (found > version) throw newerFormat(path, found, version);
  return state as T;
}

/** Bytes that aren't text read as empty, so that the file counts as damaged like any other invalid JSON. */
export function readStateText(path: string): string | undefined {
  try {
    return readText(path, LIMIT_MIB);
  } catch (error) {
    if (hasCode(error, 'not-text')) return '';
    throw error;
  }
}

export function writeState(path: string, version: number, state: object): void {
  writeAtomic(path, `${JSON.stringify({ version, ...state }, null, 2)}\n`);
}

export function damaged(path: string, hint = 'Restore it from a backup, or move it away.'): KtrdrError {
  return new KtrdrError('state-damaged', `${path} is damaged`, { hint });
}

export function newerFormat(path: string, found: number, known: number): KtrdrError {
  const message = `${path} has format version ${found}, and this ktrdr reads up to ${known}`;
  return new KtrdrError('state-too-new', message, { hint: 'Upgrade ktrdr. The file was left untouched.' });
}

/** The JSON object in `text`, or undefined when it holds anything else. */
export function parseObject(text: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
