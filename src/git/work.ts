// A checkout's work that no branch has. `git status` and `git add` would start git inside nested
// repositories, under whatever config was left there, so only plumbing that stays outside them is used.
import { copyFileSync, existsSync, rmSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { readText, uniqueSuffix } from '../system/files.ts';
import { lines, timestamp } from '../system/text.ts';
import { type GitOptions, type GitTarget, git, withoutFilters } from './git.ts';
import { listRefs, resolveCommit, setRef } from './refs.ts';
import type { Worktree } from './worktrees.ts';

export interface Work {
  head?: string;
  /** The tree of what is staged, and the tree of all files as they are, untracked ones included. */
  indexTree: string;
  filesTree: string;
  /** Paths that differ from HEAD, staged or not. */
  changed: string[];
  /** Whether HEAD has commits that no branch, tag or remote has. */
  detached: boolean;
}

/** Runs git on a copy of the checkout's index. */
type OnIndex = (args: string[], options?: GitOptions) => Promise<string>;

export async function inspectWork(worktree: Worktree): Promise<Work> {
  // A deleted folder leaves its HEAD and its index behind.
  const checkout: GitTarget = existsSync(worktree.path) ? worktree : { gitDir: worktree.gitDir };
  const head = await resolveCommit(checkout, 'HEAD');
  const headTree = head ? `${head}^{tree}` : await git(checkout, ['mktree'], { input: '' });
  const [[indexTree, filesTree], detached] = await Promise.all([
    withIndexCopy(checkout, headTree, async (onIndex) => {
      const entries = await pathsFrom(onIndex, ['ls-files', '-v', '-z']);
      // An index with conflicts has no tree. Both sides of each conflict are in the files.
      const staged = entries.some((entry) => /^m/i.test(entry)) ? headTree : await onIndex(['write-tree']);
      return [staged, checkout.path ? await treeOfFiles(onIndex, entries) : staged] as const;
    }),
    head !== undefined && hasCommits(checkout, [head, '--not', '--branches', '--tags', '--remotes']),
  ]);
  const differences = [...new Set([indexTree, filesTree])].map((tree) =>
    git(checkout, ['diff-tree', '-r', '--name-only', headTree, tree]),
  );
  const changed = [...new Set((await Promise.all(differences)).flatMap(lines))];
  return { head, indexTree, filesTree, changed, detached };
}

/** The tracked files that differ from HEAD. Unlike `inspectWork`, it stores nothing. */
export async function editedFiles(checkout: Required<GitTarget>): Promise<string[]> {
  const args = [
    'status',
    '--porcelain',
    '-z',
    '--no-renames',
    '--untracked-files=no',
    '--ignore-submodules=all',
  ];
  const entries = (await git(checkout, args, { env: await withoutFilters(checkout) })).split('\0');
  return entries.filter(Boolean).map((entry) => entry.slice('XY '.length));
}

export async function hasCommits(checkout: GitTarget, range: string[]): Promise<boolean> {
  return (await git(checkout, ['rev-list', '--max-count=1', ...range])) !== '';
}

/** A copy leaves the user's index alone, needs no `index.lock`, and avoids reading the files that haven't changed. */
async function withIndexCopy<T>(
  checkout: GitTarget,
  fallbackTree: string,
  work: (onIndex: OnIndex) => Promise<T>,
): Promise<T> {
  const index = join(checkout.gitDir, 'index');
  const copy = join(checkout.gitDir, `ktrdr-index-${uniqueSuffix()}`);
  const env = { ...(await withoutFilters(checkout)), GIT_INDEX_FILE: copy };
  const onIndex: OnIndex = (args, options) => git(checkout, args, { ...options, env });
  try {
    if (existsSync(index)) {
      // git distrusts the entries that are as new as the index, so the copy must be no newer.
      const seconds = Math.floor(statSync(index).mtimeMs / 1000);
      copyFileSync(index, copy);
      utimesSync(copy, seconds, seconds);
    } else await onIndex(['read-tree', fallbackTree]);
    return await work(onIndex);
  } finally {
    rmSync(copy, { force: true });
  }
}

/** `entries` are those of `ls-files -v`: a letter, a space and a path. */
async function treeOfFiles(onIndex: OnIndex, entries: string[]): Promise<string> {
  const update = async (options: string[], paths: string[]) => {
    const input = Buffer.from(paths.map((path) => `${path}\0`).join(''), 'latin1');
    if (paths.length > 0) await onIndex(['update-index', ...options, '-z', '--stdin'], { input });
  };
  const tagged = (tag: RegExp) => entries.filter((entry) => tag.test(entry)).map((entry) => entry.slice(2));
  const diffFiles = ['diff-files', '--name-only', '-z', '--ignore-submodules=dirty'];
  const differing = (filter: string) => pathsFrom(onIndex, [...diffFiles, `--diff-filter=${filter}`]);

  // These two flags hide edits from git. A sparse checkout has the second on the files that it leaves out.
  const skipped = new Set(tagged(/^s/i));
  await update(['--no-assume-unchanged'], tagged(/^[hs]/));
  await update(['--no-skip-worktree'], [...skipped]);
  const [deleted, edited] = await Promise.all([differing('D'), differing('d')]);
  const removed = deleted.filter((path) => !skipped.has(path));
  await update(['--force-remove'], removed);
  const untracked = await pathsFrom(onIndex, ['ls-files', '--others', '--exclude-standard', '-z']);
  const files = untracked.filter((path) => !path.endsWith('/'));
  await update(['--add', '--remove', '--replace'], [...edited, ...files]);
  return onIndex(['write-tree']);
}

/** One character a byte, since a file's name need not be UTF-8. */
async function pathsFrom(onIndex: OnIndex, args: string[]): Promise<string[]> {
  let text = '';
  await onIndex(args, { onStdout: (chunk) => (text += chunk.toString('latin1')) });
  return text.split('\0').filter(Boolean);
}

// A rescue must not fail because no name is configured.
const AUTHOR = {
  GIT_AUTHOR_NAME: 'ktrdr',
  GIT_AUTHOR_EMAIL: 'ktrdr@localhost',
  GIT_COMMITTER_NAME: 'ktrdr',
  GIT_COMMITTER_EMAIL: 'ktrdr@localhost',
};

// Changes that a stopped rebase or merge has stashed. Only these files, and the ref MERGE_AUTOSTASH, refer to them.
const AUTOSTASHES = ['rebase-merge/autostash', 'rebase-apply/autostash'];

/**
 * Saves uncommitted, untracked and detached-HEAD work under `refs/ktrdr/rescue/LABEL/`, and returns the ref,
 * or undefined when there is none. The checkout is left as it is. The commit has the shape of a stash:
 * its tree is the files, its first parent HEAD, and its second what was staged, with any autostash behind that.
 */
export async function rescueWork(checkout: Worktree, label: string): Promise<string | undefined> {
  const { head, indexTree, filesTree, changed, detached } = await inspectWork(checkout);
  const autostashes = AUTOSTASHES.flatMap((file) => readText(join(checkout.gitDir, file))?.trim() || []);
  // The folder may be gone.
  const repository = { gitDir: checkout.gitDir };
  const ofMerge = await resolveCommit(repository, 'MERGE_AUTOSTASH');
  if (ofMerge) autostashes.push(ofMerge);
  if (changed.length + autostashes.length === 0 && !detached) return undefined;

  const commit = (tree: string, parents: (string | undefined)[], message: string) => {
    const parentArgs = parents.flatMap((parent) => (parent ? ['-p', parent] : []));
    return git(repository, ['commit-tree', '--no-gpg-sign', ...parentArgs, '-m', message, tree], {
      env: AUTHOR,
    });
  };
  const staged = await commit(indexTree, [head, ...autostashes], `Staged in ${label}`);
  const rescued = await commit(filesTree, [head, staged], `Work rescued from ${label}`);
  const ref = newRescueRef(label);
  await git(repository, ['update-ref', ref, rescued, '']);
  return ref;
}

/** For a repository that is to be deleted: gives a rescue ref to each stash and each other ref of ours that no branch has. */
export async function rescueUnmerged(gitDir: string): Promise<void> {
  const repository = { gitDir };
  const tips = new Map(
    (await listRefs(repository, ['refs/ktrdr/'])).map((ref) => [ref.slice('refs/ktrdr/'.length), ref]),
  );
  if (await resolveCommit(repository, 'refs/stash'))
    for (const commit of lines(await git(repository, ['rev-list', '--walk-reflogs', 'refs/stash'])))
      tips.set(`stash/${commit.slice(0, 7)}`, commit);
  for (const [name, tip] of tips)
    if (await hasCommits(repository, [tip, '--not', '--branches', '--glob=refs/ktrdr/rescue']))
      await setRef(gitDir, `refs/ktrdr/rescue/${name}`, tip);
}

export function newRescueRef(label: string): string {
  return `refs/ktrdr/rescue/${label}/${timestamp()}`;
}
