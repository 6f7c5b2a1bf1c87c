// A set of commits that is stored in the repository. Unlike refs, it keeps no commit alive and covers no ancestors.
import { appendFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { makeFolder, readBytes } from '../system/files.ts';
import { lines } from '../system/text.ts';
import { git } from './git.ts';

/** The commits that `tip` has and `base` doesn't. */
export async function commitsBetween(gitDir: string, base: string, tip: string): Promise<string[]> {
  return lines(await git({ gitDir }, ['rev-list', '--ignore-missing', tip, `^${base}`, '--']));
}

export function markCommits(commonDir: string, set: string, commits: readonly string[]): void {
  const known = markedCommits(commonDir, set);
  const added = commits.filter((commit) => !known.has(commit));
  if (added.length === 0) return;
  makeFolder(dirname(fileOf(commonDir, set)));
  // The leading line end closes a line that a crash cut short.
  appendFileSync(fileOf(commonDir, set), `\n${added.join('\n')}\n`);
}

export function markedCommits(commonDir: string, set: string): Set<string> {
  return new Set(lines(readBytes(fileOf(commonDir, set), 64)));
}

/** Every commit that the refs below `prefix` point at, or did as far as their reflogs go. */
export async function pastTips(gitDir: string, prefix: string): Promise<string[]> {
  const refs = lines(await git({ gitDir }, ['for-each-ref', '--format=%(objectname) %(refname)', prefix]));
  if (refs.length === 0) return [];
  const logged = await git({ gitDir }, ['rev-list', '--walk-reflogs', `--glob=${prefix}`]);
  return [...refs.map((line) => line.replace(/ .*/, '')), ...lines(logged)];
}

function fileOf(commonDir: string, set: string): string {
  return join(commonDir, 'ktrdr', `${set}-commits`);
}
