// Work that no commit of a checkout's own repository can hold: that in submodules and nested repositories.

import { existsSync, readdirSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { hasCode } from '../system/errors.ts';
import { isInside, listFolder } from '../system/files.ts';
import { run } from '../system/process.ts';
import { tryGit } from './git.ts';
import { claimedGitDir, ignoredFiles, listFiles } from './repository.ts';
import { GITLINK } from './submodules.ts';
import { hasCommits, inspectWork } from './work.ts';
import type { Worktree } from './worktrees.ts';

/** A ref that is a named pipe would keep git waiting. */
const PUSHED_TIMEOUT_MS = 60_000;

/** A sentence for each place with such work. The checkout's folder may be gone. */
export async function nestedWork(checkout: Worktree): Promise<string[]> {
  const inFiles = existsSync(checkout.path) ? inFolder(checkout) : [];
  return (await Promise.all([inFiles, unpushedSubmodules(checkout.gitDir)])).flat();
}

async function inFolder(checkout: Worktree): Promise<string[]> {
  const [entries, untracked, ignored] = await Promise.all([
    listFiles(checkout, ['--stage']),
    listFiles(checkout, ['--others', '--exclude-standard']),
    ignoredFiles(checkout),
  ]);
  const pathOf = (entry: string) => join(checkout.path, entry.slice(entry.indexOf('\t') + 1));
  const foldersIn = (files: string[]) =>
    files.filter((file) => file.endsWith('/')).map((file) => join(checkout.path, file.slice(0, -1)));
  const folders = new Set([...entries.map((entry) => dirname(pathOf(entry))), ...foldersIn(untracked)]);
  folders.delete(checkout.path);

  const nested = [...folders].filter((folder) => existsSync(join(folder, '.git')));
  for (const folder of await nestedRepositories(foldersIn(ignored))) {
    if (!(await isPushed(folder))) nested.push(folder);
  }
  if (existsSync(join(checkout.path, '.git', 'HEAD'))) nested.push(join(checkout.path, '.git'));
  const reasons = [...new Set(nested)].map((folder) => `${folder} is a nested repository`);
  for (const entry of entries.filter((line) => line.startsWith(GITLINK))) {
    reasons.push(...(await inSubmodule(checkout, pathOf(entry))));
  }
  return reasons;
}

/** The checkouts at any depth of `folders`. `find` reads a large tree faster than Node, and in constant memory. */
export async function nestedRepositories(folders: readonly string[]): Promise<string[]> {
  if (folders.length === 0) return [];
  const args = ['-0', 'sh', '-c', 'find "$@" -name .git -prune -print0', 'find'];
  // It fails on a database's folder that is unreadable until its owner is changed. The check is repeated then.
  const { stdout } = await run({ program: 'xargs', args }, { input: folders.join('\0') });
  return [...new Set(stdout.split('\0').filter(Boolean).map(dirname))];
}

/** Whether a remote has all of a clone's commits. An agent may have written its config, so git reads no file and fetches nothing. */
async function isPushed(clone: string): Promise<boolean> {
  const gitDir = join(clone, '.git');
  if (!existsSync(join(gitDir, 'HEAD'))) return false;
  const firstOf = (...range: string[]) =>
    tryGit({ gitDir }, ['rev-list', '--max-count=1', ...range], {
      env: { GIT_ALLOW_PROTOCOL: '' },
      timeoutMs: PUSHED_TIMEOUT_MS,
    });
  const [remote, own] = await Promise.all([
    firstOf('--remotes'),
    firstOf('--all', '--not', '--remotes', '--tags'),
  ]);
  return remote.stdout !== '' && own.status === 0 && own.stdout === '';
}

async function inSubmodule(parent: Worktree, path: string): Promise<string[]> {
  const gitDir = claimedGitDir(path);
  if (!gitDir) {
    return listFolder(path).length > 0
      ? [`${path} is a submodule's folder with files that git doesn't see`]
      : [];
  }
  if (!isInside(parent.gitDir, gitDir)) return [`${path} is a nested repository`];
  const { changed } = await inspectWork({ gitDir, path });
  return changed.length > 0
    ? [`${path} is a submodule with uncommitted changes`]
    : inFolder({ gitDir, path });
}

/** A worktree has its own clone of each submodule, which is deleted with it. A clone may exist without a checkout. */
async function unpushedSubmodules(gitDir: string): Promise<string[]> {
  const modules = join(gitDir, 'modules');
  const reasons: string[] = [];
  for (const clone of clonesIn(modules)) {
    // Without a work tree named, git would look for the submodule's folder.
    if (await hasCommits({ gitDir: clone, path: clone }, ['--all', '--not', '--remotes', '--tags']))
      reasons.push(`submodule ${relative(modules, clone)} has commits that no remote has, in ${clone}`);
  }
  return reasons;
}

function clonesIn(folder: string): string[] {
  const isClone = ['HEAD', 'objects', 'refs'].every((name) => existsSync(join(folder, name)));
  return isClone ? [folder, ...clonesIn(join(folder, 'modules'))] : subfolders(folder).flatMap(clonesIn);
}

function subfolders(folder: string): string[] {
  try {
    const entries = readdirSync(folder, { withFileTypes: true });
    return entries.filter((entry) => entry.isDirectory()).map(({ name }) => join(folder, name));
  } catch (error) {
    // A database's folder may be unreadable until its owner is changed. The check is repeated then.
    if (hasCode(error, 'ENOENT', 'ENOTDIR', 'EACCES')) return [];
    throw error;
  }
}
