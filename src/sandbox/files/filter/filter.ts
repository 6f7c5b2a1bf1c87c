// The two directions of the filter, in git's words: `smudge` makes a file name the sandbox, and `clean` undoes that.
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { findEdits } from './edits.ts';
import type { History } from './history.ts';
import { applyEdits, type Edit, portSubject, type Rules } from './rules.ts';
import { mentionsSandbox, undoEdits, type Version } from './undo.ts';

/** A larger file is data, and is never rewritten. */
export const MAX_FILE_BYTES = 1024 * 1024;

export interface Filter {
  rules: Rules;
  history: History;
  /** The file as git's index has it. It stands in for a history that is lost, or belongs to the file's old name. */
  indexed?: (path: string) => Buffer | undefined;
}

export function smudge(path: string, content: Buffer, filter: Filter): Buffer {
  const { content: rewritten, record } = planSmudge(path, content, filter);
  record();
  return rewritten;
}

/** Changes nothing until `record` is called, which must happen before the content reaches the file. */
export function planSmudge(
  path: string,
  content: Buffer,
  { rules, history }: Filter,
): { content: Buffer; edits: Edit[]; record: () => void } {
  const file = decode(content);
  if (!file) return { content, edits: [], record: () => {} };
  const edits = content.length > MAX_FILE_BYTES ? [] : findEdits(path, file.text, rules);
  const record = () => {
    // Values that only look like ours are recorded too, so that `clean` leaves them.
    if (edits.length > 0 || history.of(path).length > 0 || mentionsSandbox(file.text, [], rules))
      history.add(path, { original: file.text, edits });
  };
  return { content: edits.length > 0 ? file.encode(applyEdits(file.text, edits)) : content, edits, record };
}

export function clean(path: string, content: Buffer, { rules, history, indexed }: Filter): Buffer {
  const file = decode(content);
  if (!file) return content;
  const { text, encode } = file;
  const recorded = history.of(path);
  if (recorded.length === 0 && !mentionsSandbox(text, recorded, rules)) return content;
  const unedited = (versions: Version[]) =>
    versions.find(({ original, edits }) => applyEdits(original, edits) === text) ??
    versions.find(({ original }) => original === text);
  const known = unedited(recorded);
  if (known) return encode(known.original);

  const others = history.all().flatMap(({ versions }) => versions.slice(0, 1));
  const original = decode(indexed?.(path))?.text;
  const staged = original === undefined ? [] : [{ original, edits: findEdits(path, original, rules) }];
  const own = [...recorded.slice(0, 1), ...staged, ...recorded.slice(1)];
  // A new file may be a copy of one that we wrote, or that file under a new name.
  const versions = own.length > 0 ? own : others.filter((other) => sharesEditedLine(text, other));
  const same = unedited(versions);
  return encode(
    same?.original ?? undoEdits(text, withoutRevertedPorts(versions, path, text, rules), others, rules),
  );
}

/** Where a service has main's port again, as in a file copied from there, the sandbox's number on another service is meant. */
function withoutRevertedPorts(versions: Version[], path: string, text: string, rules: Rules): Version[] {
  const movesPort = ({ subject }: Edit) => subject?.startsWith(portSubject(''));
  if (!versions.some(({ edits }) => edits.some(movesPort))) return versions;
  const due = findEdits(path, text, rules).filter(movesPort);
  const isReverted = ({ subject, was }: Edit) =>
    due.some((edit) => edit.subject === subject && edit.was === was);
  return versions.map(({ original, edits }) => ({
    original,
    edits: edits.filter((edit) => !isReverted(edit)),
  }));
}

function sharesEditedLine(text: string, { original, edits }: Version): boolean {
  const linesOf = (whole: string) => whole.split(/\r?\n/);
  const [lines, before] = [new Set(linesOf(text)), new Set(linesOf(original))];
  return linesOf(applyEdits(original, edits)).some((line) => !before.has(line) && lines.has(line));
}

/** Text that encodes to the same bytes again: UTF-16 by its mark, and otherwise one character a byte. */
export function decode(content?: Buffer): { text: string; encode: (text: string) => Buffer } | undefined {
  if (!content || content.length > 16 * MAX_FILE_BYTES) return undefined;
  const encoding = getBOMEncoding(content);
  const isWide = encoding?.startsWith('utf-16');
  if (isWide ? content.length % 2 === 1 : content.includes(0)) return undefined;
  const mark = content.subarray(0, encoding ? (isWide ? 2 : 3) : 0);
  const swapped = (bytes: Buffer) => (encoding === 'utf-16be' ? Buffer.from(bytes).swap16() : bytes);
  const format = isWide ? 'utf16le' : 'latin1';
  return {
    text: swapped(content.subarray(mark.length)).toString(format),
    encode: (text) => Buffer.concat([mark, swapped(Buffer.from(text, format))]),
  };
}
