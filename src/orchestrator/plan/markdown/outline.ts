import MarkdownIt from 'markdown-it';
import { findLiteralLines } from './fences.ts';

/** The structure of a Markdown file, which is all that the readers look at. */
export interface Outline {
  lines: Line[];
  /** The line that opens a fence or a comment which never ends. */
  unclosed?: Line;
}

export interface Line {
  /** Counted from 1, in the file. */
  number: number;
  text: string;
  /** It is in a code fence or a comment. */
  literal: boolean;
  heading?: Heading;
  /** The list item that starts here. */
  item?: Item;
  /** The nearest heading above, or for a heading, the nearest that is less deep. */
  parent?: Line;
}

export interface Heading {
  level: number;
  text: string;
}

export interface Item {
  isTopLevel: boolean;
  /** Its number in an ordered list. */
  ordinal?: string;
  box?: 'open' | 'ticked';
  /** The rest of its first line. */
  text: string;
  lastLine: number;
}

// Kiro writes [-] and [~] for work that has begun, and a star after an optional task's box.
const ITEM = /^\s*(?:[-*+]|(\d{1,9})[.)])\s+(?:\[([ \u00a0xX✓✔~/-]?)\](?!\()(?:\\?\*(?=\s))?)?/;

// A list between HTML tags, such as <details>, still counts.
const parser = new MarkdownIt('commonmark', { maxNesting: 100 }).disable([
  'html_block',
  'reference',
  'inline',
]);

/** `firstNumber` is the number of the first of `texts` in the file. */
export function parseOutline(texts: string[], firstNumber: number): Outline {
  const { literal, unclosed } = findLiteralLines(texts);
  const lines = texts.map(
    (text, at): Line => ({ text, number: firstNumber + at, literal: literal[at] === true }),
  );

  // Fences are hidden from the parser, which would end an outer one with the first that is nested in it.
  const source = lines.map((line) => (line.literal ? '' : line.text.replaceAll('\u00a0', ' '))).join('\n');
  for (const { type, map, level } of parser.parse(source, {})) {
    const line = type === 'list_item_open' && map ? lines[map[0]] : undefined;
    if (line && map) line.item ??= parseItem(line.text, level === 1, firstNumber + map[1] - 1);
  }

  let parent: Line | undefined;
  for (const line of lines) {
    line.heading = line.literal ? undefined : parseHeading(line.text);
    while (line.heading && parent?.heading && parent.heading.level >= line.heading.level)
      parent = parent.parent;
    line.parent = parent;
    if (line.heading) parent = line;
  }
  return { lines, unclosed: unclosed === undefined ? undefined : lines[unclosed] };
}

export function parseHeading(line: string): Heading | undefined {
  const [start, hashes] = /^ {0,3}(#{1,6})(?:[ \t]|$)/.exec(line) ?? [];
  if (!start || !hashes) return undefined;
  const words = line.slice(start.length).trim().split(/\s+/);
  if (/^#+$/.test(words.at(-1) ?? '')) words.pop();
  return { level: hashes.length, text: words.join(' ') };
}

function parseItem(line: string, isTopLevel: boolean, lastLine: number): Item | undefined {
  const [start, ordinal, mark] = ITEM.exec(line) ?? [];
  if (start === undefined) return undefined;
  const box = mark === undefined ? undefined : /[xX✓✔]/.test(mark) ? 'ticked' : 'open';
  return { isTopLevel, ordinal, box, text: line.slice(start.length).trim().split(/\s+/).join(' '), lastLine };
}

/** The headings that a line is under, nearest first. */
export function headingsAbove({ parent }: Line): Heading[] {
  return parent?.heading ? [parent.heading, ...headingsAbove(parent)] : [];
}
