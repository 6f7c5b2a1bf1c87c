import type { CheckResult } from '../../agent/checks.ts';
import type { DiffFile } from '../../git/diff.ts';

const LINE_CHARS = 200;
const LISTED_FILES = 5;

export function dollars(amount: number): string {
  return `$${amount.toFixed(amount > 0 && amount < 0.01 ? 4 : 2)}`;
}

export function duration(ms: number): string {
  const seconds = Math.round(ms / 1000);
  if (seconds < 60) return `${seconds}s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes}m ${seconds % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

export function shortCommit(commit: string): string {
  return commit.slice(0, 7);
}

export function describeBase({ base, baseName }: { base: string; baseName?: string | null }): string {
  return baseName && !base.startsWith(baseName) ? `${baseName} (${shortCommit(base)})` : shortCommit(base);
}

export function firstLine(text: string): string {
  const [line = ''] = text.trim().split('\n', 1);
  return line.length > LINE_CHARS ? `${line.slice(0, LINE_CHARS)}…` : line;
}

export function listFiles(paths: readonly string[]): string {
  const more = paths.length - LISTED_FILES;
  return `${paths.slice(0, LISTED_FILES).join(', ')}${more > 0 ? ` and ${more} more` : ''}`;
}

export function lineCounts(files: readonly DiffFile[]): string {
  const total = (key: 'added' | 'removed') => files.reduce((sum, file) => sum + file[key], 0);
  return `+${total('added')} -${total('removed')}`;
}

/** Cuts out the middle, since output usually has its first error at the top and a summary at the bottom. */
export function truncate(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const half = Math.floor(limit / 2);
  return `${text.slice(0, half)}\n[… ${text.length - 2 * half} characters left out …]\n${text.slice(-half)}`;
}

/** A sentence on a check that has failed, or is flaky. */
export function describeCheck({ check, outcome, status }: CheckResult): string {
  const name = `The check "${firstLine(check)}"`;
  if (outcome === 'flaky') return `${name} is flaky: it failed, and then passed on the same files`;
  return `${name} ${outcome === 'timed-out' ? 'ran out of time' : `exited with status ${status}`}`;
}

export function describeLeftOut(name: string): string {
  return `The data in ${name} can't be copied, so no verification starts from it as it was`;
}
