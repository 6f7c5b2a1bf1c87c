// Takes our changes out of a file that may have been edited since. No rule could: `localhost:5433` may be ours or
// the project's own, and may have been `localhost:5432` or `localhost`. So the text is compared with what we wrote.
import { groupBy } from '../../../system/collections.ts';
import { findAddresses } from '../../overlay/addresses.ts';
import { applyEdits, type Edit, type Rules } from './rules.ts';

/** A file's text as git has it, and the changes that we made to it on disk. */
export interface Version {
  original: string;
  edits: Edit[];
}

/** A line that we wrote to disk, changed or not. */
interface Line {
  text: string;
  /** Absent for a line that we inserted. */
  original?: string;
  /** The edits on it, and where their text starts in the line. */
  edits: (Edit & { column: number; replaced: string })[];
  /** All the lines of its version, and its place among them. */
  siblings: Line[];
  index: number;
}

/** A port or a name in a line that we wrote. It is ours if it has an edit. */
interface Occurrence {
  value: string;
  before: string;
  after: string;
  edit?: Line['edits'][number];
}

/** Limits on comparisons, which keep the time linear in a file that repeats one line or value. */
const MAX_CANDIDATES = 32;
const COMPARED_CHARACTERS = 40;
const CONTEXT_LINES = 8;
const CONTEXT_CHARACTERS = 300;

/** `versions` are the file's own, newest first. `others` only tell what a name of the sandbox stands for. */
export function undoEdits(text: string, versions: Version[], others: Version[], rules: Rules): string {
  const written = versions.map(linesOf);
  const byText = written.map((lines) => groupBy(lines, (line) => line.text));
  const values = valuePattern(versions, rules);
  const occurrences = [
    ...written.flat().flatMap((line) => occurrencesIn(line, values)),
    ...others
      .flatMap(linesOf)
      .flatMap((line) => occurrencesIn(line, values))
      .filter(({ value, edit }) => edit && !isPort(value)),
  ];
  const known = groupBy(occurrences, ({ value }) => value);
  const bySetting = groupBy(occurrences, inSetting);
  const byLead = groupBy(occurrences, ({ before }) => before.trim());
  const addresses = new Set(findAddresses(text).map(({ start }) => start));

  const lines = splitLines(text);
  const restore = ({ start, text: line }: (typeof lines)[number], index: number): string | undefined => {
    const same = byText.map((lookup) => lookup.get(line)).find(Boolean);
    if (same) return best(same, (candidate) => sharedNeighbours(candidate, lines, index))?.original;
    const edits = findValues(line, values).flatMap((found) => {
      const isAddress = addresses.has(start + found.start);
      const candidates = bySetting.get(inSetting(found)) ?? known.get(found.value) ?? [];
      const twin = best(candidates, (other) => similarity(found, other));
      if (!twin) return undoPrefix(found, byLead.get(found.before.trim()) ?? [], rules);
      return twin.edit && isSameUse(found, twin, isAddress, rules) ? undoValue(found, twin, twin.edit) : [];
    });
    const restored = applyEdits(
      line,
      edits.filter((edit, at) => edit.start >= (edits[at - 1]?.end ?? 0)),
    );
    return restored !== line && restored.trim() === '' ? undefined : restored;
  };
  return lines.map((line, index) => restore(line, index)?.concat(line.ending) ?? '').join('');
}

/** Whether the text can hold anything of ours. */
export function mentionsSandbox(text: string, versions: Version[], rules: Rules): boolean {
  return text.includes('ktrdr') || findValues(text, valuePattern(versions, rules), 1).length > 0;
}

type Found = Occurrence & { start: number };

/** A number is our port where it is still an address or the same setting, and can't be one of main's ports. */
function isSameUse(found: Found, twin: Occurrence, isAddress: boolean, rules: Rules): boolean {
  if (!isPort(found.value)) return true;
  const setting = ({ before }: Occurrence) => before.replace(/export\b|[\s#"']/g, '');
  return setting(found) === setting(twin) || (isAddress && !rules.ports[Number(found.value)]);
}

function undoValue(found: Found, twin: Occurrence, edit: Line['edits'][number]): Edit {
  const { start, value, before, after } = found;
  const end = start + value.length;
  if (edit.was === undefined) {
    // We inserted `KEY: VALUE`, and a formatter has changed its quotes or spaces.
    const key = /["']?(?:name|isolation|uts)["']?\s*:\s*["']?$/.exec(before)?.[0];
    const rest = /^["']?,? *(# ktrdr.*)?/.exec(after)?.[0] ?? '';
    return key
      ? { start: start - key.length, end: end + rest.length, text: '' }
      : { start, end, text: value };
  }
  // A URL that had no port gets none back, as long as its scheme implies the same.
  const separator = edit.text.slice(0, -value.length);
  const schemeOf = (lead: string) => /(\w+)(:\/\/|%3A%2F%2F)[^\s,]*$/i.exec(lead)?.[1];
  if (separator && before.endsWith(separator) && schemeOf(before) === schemeOf(twin.before))
    return { start: start - separator.length, end, text: edit.replaced };
  return { start, end, text: edit.was };
}

/** The user has changed a name that we had prefixed: `shop--a_db` to `shop--a_database`. */
function undoPrefix({ start, value }: Found, sameLead: Occurrence[], { id }: Rules): Edit[] {
  const wasOurs = sameLead.some(({ edit }) => edit) && value.startsWith(`${id}_`);
  return wasOurs ? [{ start, end: start + id.length + 1, text: '' }] : [];
}

function valuePattern(versions: Version[], { id, ports }: Rules): RegExp {
  const used = versions.flatMap(({ edits }) => edits.flatMap(({ value = '' }) => value));
  const numbers = new Set([...used.filter(isPort), ...Object.values(ports).map(String), '65536']);
  const port = String.raw`(?<=^|\D)(?:${[...numbers].join('|')})(?!\d)`;
  const paths = used
    .filter((value) => value.startsWith('/'))
    .sort((a, b) => b.length - a.length)
    .map((path) => path.replace(/[.+]/g, '\\$&'));
  const name = String.raw`(?<![a-z\d])${id}(?:_[\w.-]*)?(?![a-z\d])`;
  return new RegExp([...paths, name, port].join('|'), 'g');
}

function findValues(line: string, values: RegExp, limit = Number.POSITIVE_INFINITY): Found[] {
  const found: Found[] = [];
  for (const { index: start, 0: value } of line.matchAll(values)) {
    const end = start + value.length;
    const before = line.slice(Math.max(0, start - CONTEXT_CHARACTERS), start);
    if (found.push({ start, value, before, after: line.slice(end, end + CONTEXT_CHARACTERS) }) >= limit)
      break;
  }
  return found;
}

function occurrencesIn(line: Line, values: RegExp): Occurrence[] {
  // The settings in an inserted block stand for nothing of the user's.
  if (line.original === undefined && line.edits.every(({ value }) => !value)) return [];
  const edits = new Map(line.edits.map((edit) => [edit.column + edit.text.indexOf(edit.value ?? ''), edit]));
  return findValues(line.text, values).map((found) => ({ ...found, edit: edits.get(found.start) }));
}

function linesOf({ original, edits }: Version): Line[] {
  let shift = 0;
  const placed = edits.map((edit) => {
    const at = edit.start + shift;
    shift += edit.text.length - (edit.end - edit.start);
    return { ...edit, at, replaced: original.slice(edit.start, edit.end) };
  });
  const lines: Line[] = [];
  let next = 0;
  for (const { start, text } of splitLines(applyEdits(original, edits))) {
    const end = start + text.length;
    const endOf = (index: number) => (placed[index]?.at ?? Number.NaN) + (placed[index]?.text.length ?? 0);
    while (endOf(next) <= start) next++;
    let last = next;
    while ((placed[last]?.at ?? end) < end) last++;
    const own = placed.slice(next, last).map((edit) => ({ ...edit, column: edit.at - start }));
    const isInserted = own.some((edit) => edit.text.includes('\n'));
    const undone = own.map(({ column, text: { length }, replaced }) => ({
      start: column,
      end: column + length,
      text: replaced,
    }));
    const restored = isInserted ? undefined : applyEdits(text, undone);
    lines.push({ text, original: restored, edits: own, siblings: lines, index: lines.length });
  }
  return lines;
}

function splitLines(text: string): { start: number; text: string; ending: string }[] {
  return [...text.matchAll(/[^\n]*\n|[^\n]+/g)].map(({ index: start, 0: line }) => {
    const ending = line.endsWith('\r\n') ? '\r\n' : line.endsWith('\n') ? '\n' : '';
    return { start, text: line.slice(0, line.length - ending.length), ending };
  });
}

/** Tells equal lines apart by the lines around them. */
function sharedNeighbours({ siblings, index }: Line, lines: { text: string }[], at: number): number {
  let score = 0;
  for (let offset = -CONTEXT_LINES; offset <= CONTEXT_LINES; offset++) {
    if (siblings[index + offset]?.text === lines[at + offset]?.text) score += 1 / (Math.abs(offset) + 1);
  }
  return score;
}

/** How many characters the two have in common, on both sides of the value. */
function similarity(a: Occurrence, b: Occurrence): number {
  const shared = (x: string, y: string, at: (count: number) => number) => {
    const limit = Math.min(x.length, y.length, COMPARED_CHARACTERS);
    let count = 0;
    while (count < limit && x.at(at(count)) === y.at(at(count))) count++;
    return count;
  };
  return shared(a.before, b.before, (count) => -1 - count) + shared(a.after, b.after, (count) => count);
}

/** A value with the name of its setting, which says more than the text around it. */
function inSetting({ value, before }: Occurrence): string {
  return `${value} ${/(?<![\w.-])\w[\w.-]*(?=["']?\s*[=:])/.exec(before)?.[0]}`;
}

/** The first of those with the highest score. */
function best<T>(candidates: T[], score: (candidate: T) => number): T | undefined {
  if (candidates.length <= 1) return candidates[0];
  const scores = candidates.slice(0, MAX_CANDIDATES).map(score);
  return candidates[scores.indexOf(Math.max(...scores))];
}

function isPort(value: string): boolean {
  return /^\d+$/.test(value);
}
