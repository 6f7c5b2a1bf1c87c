// The set of untrusted commits, stored in the repository. Unlike refs, it keeps no commit alive and covers no ancestors.
// It also recognises copies of its commits, such as a rebase, an amend, a cherry-pick or a squash makes.

import { createHash } from 'node:crypto';
import { appendFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { makeFolder, readBytes } from '../system/files.ts';
import { lines } from '../system/text.ts';
import { git, tryGit } from './git.ts';
import { currentBranch, listRefs, mergeBase } from './refs.ts';

const CHANGE_OR_HEADER = /\n?:\d+ \d+ \w+ (\w+) \w+\0([^\0]*)\0|([^\0]*)\0/g;
/** The ids of a deleted file, and of an empty one under SHA-1 and SHA-256. Anyone may make the same change. */
const NO_CONTENT = /^(0+$|e69de29bb2d1d643|473a0f4c3be8a936)/;
const KEY_CHARS = 16;

/** The commits that `tip` has and `base` doesn't. */
export function commitsBetween(gitDir: string, base: string, tip: string): Promise<string[]> {
  return commitsNotIn(gitDir, tip, [base]);
}

async function commitsNotIn(gitDir: string, tip: string, others: readonly string[]): Promise<string[]> {
  const input = [tip, ...others.map((other) => `^${other}`), ''].join('\n');
  return lines(await git({ gitDir }, ['rev-list', '--ignore-missing', '--stdin'], { input }));
}

/** The commits of `tip` that no branch has, here or on `remote`, unless that branch has all of them. None once it is merged. */
export async function commitsOnlyIn(gitDir: string, tip: string, remote: string): Promise<string[]> {
  const others = await listRefs({ gitDir }, [`--no-contains=${tip}`, 'refs/heads', `refs/remotes/${remote}`]);
  return commitsNotIn(gitDir, tip, ['HEAD', `refs/remotes/${remote}/HEAD`, ...others]);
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
  const fork = (await mergeBase({ gitDir }, base, 'HEAD')) ?? base;
  const files = await git({ gitDir }, ['diff-tree', '-r', '--name-status', fork, 'HEAD']);
  return { commits: lines(commits), files: lines(files).map((line) => line.replace('\t', ' ')) };
}

/**
 * `original` is the tip that they were rebased from, if they were. Its unmarked commits are a person's own, and must not
 * pass for copies of their copies.
 */
export async function markCommits(
  commonDir: string,
  commits: readonly string[],
  original?: string,
): Promise<void> {
  const known = readSet(commonDir, 'commits');
  const added = commits.filter((commit) => !known.has(commit));
  if (added.length === 0) return;
  const keysIn = async (ids: readonly string[]) => new Set((await changesIn(commonDir, ids)).flatMap(keysOf));
  const copied = await keysIn(original ? await commitsNotIn(commonDir, original, commits) : []);
  // The ids go last, so that a repeat after a crash does both.
  addToSet(
    commonDir,
    'changes',
    [...(await keysIn(added))].filter((key) => !copied.has(key)),
  );
  addToSet(commonDir, 'commits', added);
}

/**
 * Whether any of the commits is marked, or shares a change with one that is. A version of a file that HEAD has had
 * doesn't count: anyone may go back to it, or take it to another branch.
 */
export async function anyMarked(commonDir: string, commits: readonly string[]): Promise<boolean> {
  const ids = readSet(commonDir, 'commits');
  if (commits.some((commit) => ids.has(commit))) return true;
  const keys = readSet(commonDir, 'changes');
  if (keys.size === 0) return false;
  for (const change of await changesIn(commonDir, commits))
    if (keysOf(change).some((key) => keys.has(key)) && !(await wasInHead(commonDir, change))) return true;
  return false;
}

interface Change {
  /** The commit's author date and address. */
  author: string;
  path: string;
  blob: string;
}

async function changesIn(
  gitDir: string,
  commits: readonly string[],
  ...pathspecs: string[]
): Promise<Change[]> {
  if (commits.length === 0) return [];
  const args = ['diff-tree', '--stdin', '-r', '-z', '--root', '--no-renames', '--format=%at %ae', '--'];
  const output = await git({ gitDir }, [...args, ...pathspecs], { input: `${commits.join('\n')}\n` });
  const changes: Change[] = [];
  let author = '';
  for (const [, blob = '', path = '', header] of output.matchAll(CHANGE_OR_HEADER)) {
    if (header !== undefined) author = header;
    else changes.push({ author, path, blob });
  }
  return changes;
}

/**
 * The author and author date outlast an amend, and a rebase with conflicts. The new content outlasts a squash and a
 * change of author, where a patch id would not.
 */
function keysOf({ author, path, blob }: Change): string[] {
  return (NO_CONTENT.test(blob) ? [author] : [author, blob]).map((trait) =>
    createHash('sha256').update(`${trait}\0${path}`).digest('base64url').slice(0, KEY_CHARS),
  );
}

async function wasInHead(gitDir: string, { path, blob }: Change): Promise<boolean> {
  const pathspec = `:(top,literal)${path}`;
  const history = lines(await git({ gitDir }, ['rev-list', '--ignore-missing', 'HEAD', '--', pathspec]));
  return (await changesIn(gitDir, history, pathspec)).some((earlier) => earlier.blob === blob);
}

/** Every commit that the refs below `prefix` point at, or did as far as their reflogs go. */
export async function pastTips(gitDir: string, prefix: string): Promise<string[]> {
  const refs = lines(await git({ gitDir }, ['for-each-ref', '--format=%(objectname) %(refname)', prefix]));
  if (refs.length === 0) return [];
  const logged = await git({ gitDir }, ['rev-list', '--walk-reflogs', `--glob=${prefix}`]);
  return [...refs.map((line) => line.replace(/ .*/, '')), ...lines(logged)];
}

type SetName = 'commits' | 'changes';

function readSet(commonDir: string, name: SetName): Set<string> {
  return new Set(lines(readBytes(fileOf(commonDir, name), 64)));
}

function addToSet(commonDir: string, name: SetName, entries: readonly string[]): void {
  makeFolder(dirname(fileOf(commonDir, name)));
  // The leading line end closes a line that a crash cut short.
  appendFileSync(fileOf(commonDir, name), `\n${entries.join('\n')}\n`);
}

function fileOf(commonDir: string, name: SetName): string {
  return join(commonDir, 'ktrdr', `untrusted-${name}`);
}
