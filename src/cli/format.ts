import { stripVTControlCharacters, styleText } from 'node:util';

export type Colour = 'red' | 'green' | 'yellow' | 'cyan' | 'dim' | 'bold';

export function paint(colour: Colour, text: string, stream: NodeJS.WriteStream = process.stdout): string {
  const coloured = stream.isTTY && !process.env.NO_COLOR && process.env.TERM !== 'dumb';
  return coloured ? styleText(colour, text, { validateStream: false }) : text;
}

/** Text without escape sequences or other control characters, except tabs and line ends. */
export function printable(text: string): string {
  return stripVTControlCharacters(text).replace(/[^\P{Cc}\t\n]/gu, '');
}

/** Aligned columns under a heading. Cells may contain colour codes. */
export function table(heading: string[], rows: string[][]): string[] {
  const all = [heading.map((title) => paint('bold', title)), ...rows];
  const width = (cell = '') => stripVTControlCharacters(cell).length;
  const widths = heading.map((_, column) => Math.max(...all.map((row) => width(row[column]))));
  const pad = (cell: string, column: number) => cell + ' '.repeat((widths[column] ?? 0) - width(cell));
  return all.map((row) => row.map(pad).join('  ').trimEnd());
}

/** `2026-01-31 23:59`. Swedish is the locale whose local time reads as ISO 8601. */
export function localTime(time: string): string {
  return new Date(time).toLocaleString('sv-SE', { dateStyle: 'short', timeStyle: 'short' });
}
