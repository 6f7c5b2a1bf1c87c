/** Lower-case ASCII letters and digits, joined by single dashes. Accents are dropped: `Café` becomes `cafe`. */
export function slugify(text: string): string {
  const plain = text.normalize('NFKD').replace(/\p{M}/gu, '').toLowerCase();
  return plain.replace(/[^a-z0-9]+/g, '-').replace(/^-|-$/g, '');
}

/** One word of a POSIX shell command, for a person to paste or `eval`. */
export function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

export function lines(text: string): string[] {
  return text.split('\n').filter((line) => line !== '');
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** The current time in a form that is valid in a file or ref name: `20260131-235959-123`. */
export function timestamp(): string {
  return new Date().toISOString().replace(/[-:Z]/g, '').replace(/[T.]/g, '-');
}

export function isAtLeast(version: string, oldest: string): boolean {
  return version.localeCompare(oldest, 'en', { numeric: true }) >= 0;
}

const UNITS = ['B', 'kB', 'MB', 'GB', 'TB'];

/** A size in Docker's decimal units: `41.2 MB`. */
export function byteSize(bytes: number): string {
  const rounded = Number(bytes.toPrecision(3));
  const power = Math.min(Math.floor(Math.log10(Math.max(rounded, 1)) / 3), UNITS.length - 1);
  return `${rounded / 1000 ** power} ${UNITS[power]}`;
}

/** Spells out the characters that could hide or reorder what a person reviews. Dropping them would hide them too. */
export function visible(text: string): string {
  return text.replace(
    /(?![\t\n]|\r$)[\p{Cc}\p{Bidi_Control}\u200B\u2028\u2029]/gmu,
    (character) => `‹U+${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}›`,
  );
}
