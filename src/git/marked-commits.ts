// A set of commits that is stored in the repository. Unlike refs, it keeps no commit alive and covers no ancestors.

import { appendFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { makeFolder, readBytes } from '../system/files.ts';
import { lines } from '../system/text.ts';
import { git, tryGit } from './git.ts';
import { currentBranch } from './refs.ts';

/** The commits that `tip` has and `base` doesn't. */
export async function commitsBetween(gitDir: string, base: string, tip: string): Promise<string[]> {
  return lines(await git({ gitDir }, ['rev-list', '--ignore-missing', tip, `^${base}`, '--']));
}

/** The commits of `tip` that neither `base` nor any other branch than the checked-out one has. */
export async function ownCommits(gitDir: string, base: string, tip: string): Promise<string[]> {
  const branch = await currentBranch({ gitDir });
  const others = [...(branch ? [`--exclude=${branch}`] : []), '--branches', '--remotes'];
  const { stdout } = await tryGit({ gitDir }, [
    'rev-list',
    '--ignore-missing',
    tip,
    '--not',
    base,
    ...others,
    '--',
  ]);
  return lines(stdout);
}

/** What HEAD adds to `base`: each commit with its subject, and each changed file with git's letter for the change. */
export async function describeCommits(
  gitDir: string,
  base: string,
): Promise<{ commits: string[]; files: string[] }> {
  const commits = await git({ gitDir }, ['rev-list', '--oneline', 'HEAD', `^${base}`, '--']);
  const fork = (await tryGit({ gitDir }, ['merge-base', base, 'HEAD'])).stdout.trim() || base;
  const files = await git({ gitDir }, ['diff-tree', '-r', '--name-status', fork, 'HEAD']);
  return { commits: lines(commits), files: lines(files).map((line) => line.replace('\t', ' ')) };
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
