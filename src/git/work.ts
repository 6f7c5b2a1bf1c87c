// What a checkout holds beyond its branches. `git status` and `git add` would start git inside nested
// repositories, under whatever config was left there, so only plumbing that stays outside them is used.
import { existsSync, lstatSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { isInside, listFolder, realPath, uniqueSuffix, unlessMissing } from '../system/files.ts';
import { lines } from '../system/text.ts';
import { withoutFilters } from './filters.ts';
import { type GitTarget, git, tryGit } from './git.ts';
import { resolveCommit } from './refs.ts';
import { claimedGitDir, ignoredFiles, listFiles } from './repository.ts';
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

const GITLINK = '160000';

export async function inspectWork(worktree: Worktree): Promise<Work> {
  // A deleted folder leaves its HEAD and its index behind.
  const checkout = existsSync(worktree.path) ? worktree : { gitDir: worktree.gitDir };
  const head = await resolveCommit(checkout, 'HEAD');
  const headTree = head ?? (await git(checkout, ['mktree'], { input: '' }));
  const env = await withoutFilters(checkout);
  // An index with conflicts has no tree. Both sides of each conflict are in the files.
  const indexTree = (await tryGit(checkout, ['write-tree'], { env })).stdout.trim() || `${headTree}^{tree}`;
  const filesTree = checkout === worktree ? await treeOfFiles(worktree, indexTree, env) : indexTree;
  const differences = (tree: string) => git(checkout, ['diff-tree', '-r', '--name-only', headTree, tree]);
  const changed = [...new Set((await Promise.all([indexTree, filesTree].map(differences))).flatMap(lines))];
  const detached =
    head !== undefined && (await hasCommits(checkout, [head, '--not', '--branches', '--tags', '--remotes']));
  return { head, indexTree, filesTree, changed, detached };
}

/** A new index is used, so that edits which `--assume-unchanged` or `--skip-worktree` hide are seen too. */
async function treeOfFiles(
  checkout: Worktree,
  start: string,
  unfiltered: NodeJS.ProcessEnv,
): Promise<string> {
  const env = { ...unfiltered, GIT_INDEX_FILE: join(checkout.gitDir, `ktrdr-index-${uniqueSuffix()}`) };
  const update = (options: string[], files: string[]) =>
    git(checkout, ['update-index', ...options, '-z', '--stdin'], {
      env,
      input: files.map((file) => `${file}\0`).join(''),
    });
  try {
    await git(checkout, ['read-tree', start], { env });
    const gitlinks = await submodulePaths(checkout);
    const tracked = await listFiles(checkout, ['--cached'], env);
    const gone = new Set(
      tracked.filter((file) => !gitlinks.includes(file) && !isStorable(checkout.path, file)),
    );
    await update(['--force-remove'], [...gone]);
    const files = await listFiles(checkout, ['--cached', '--others', '--exclude-standard'], env);
    await update(
      ['--add', '--remove', '--replace'],
      files.filter((file) => !file.endsWith('/')),
    );
    return await git(checkout, ['write-tree'], { env });
  } finally {
    rmSync(env.GIT_INDEX_FILE, { force: true });
  }
}

/** False once a tracked file has become a folder, or a folder above it a symlink. */
function isStorable(root: string, file: string): boolean {
  const stats = unlessMissing(() => lstatSync(join(root, file)));
  const folder = join(root, file, '..');
  return stats !== undefined && (stats.isFile() || stats.isSymbolicLink()) && realPath(folder) === folder;
}

/** Folders whose work no commit of this repository can hold, each with the reason. */
export async function unrescuableFolders(checkout: Worktree): Promise<string[]> {
  const [untracked, ignored, submodules] = await Promise.all([
    listFiles(checkout, ['--others', '--exclude-standard']),
    ignoredFiles(checkout),
    submodulePaths(checkout),
  ]);
  const folders = [...untracked, ...ignored].filter((entry) => entry.endsWith('/'));
  const nested = folders.filter((folder) => existsSync(join(checkout.path, folder, '.git')));
  const reasons = nested.map((folder) => `${join(checkout.path, folder)} is a nested repository`);
  for (const submodule of submodules)
    reasons.push(...(await submoduleWork(checkout, join(checkout.path, submodule))));
  return reasons;
}

async function submoduleWork(parent: Worktree, path: string): Promise<string[]> {
  const gitDir = claimedGitDir(path);
  if (!gitDir)
    return listFolder(path).length > 0
      ? [`${path} is a submodule's folder with files that git doesn't see`]
      : [];
  if (!isInside(parent.gitDir, gitDir)) return [`${path} is a nested repository`];
  const submodule = { gitDir, path };
  if ((await inspectWork(submodule)).changed.length > 0)
    return [`${path} is a submodule with uncommitted changes`];
  if (await hasCommits(submodule, ['--all', '--not', '--remotes', '--tags'])) {
    return [`${path} is a submodule with commits that no remote has`];
  }
  return unrescuableFolders(submodule);
}

async function submodulePaths(checkout: Worktree): Promise<string[]> {
  const entries = await listFiles(checkout, ['--stage']);
  return entries
    .filter((entry) => entry.startsWith(GITLINK))
    .map((entry) => entry.slice(entry.indexOf('\t') + 1));
}

async function hasCommits(checkout: GitTarget, range: string[]): Promise<boolean> {
  return (await git(checkout, ['rev-list', '--max-count=1', ...range])) !== '';
}
