const UNITS = ['B', 'kB', 'MB', 'GB', 'TB'];

/** A size in Docker's decimal units: `41.2 MB`. */
export function byteSize(bytes: number): string {
  const rounded = Number(bytes.toPrecision(3));
  const power = Math.min(Math.floor(Math.log10(Math.max(rounded, 1)) / 3), UNITS.length - 1);
  return `${rounded / 1000 ** power} ${UNITS[power]}`;
}
