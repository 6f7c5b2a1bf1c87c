import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { dirname, join, normalize, resolve } from 'node:path';
import { KtrdrError } from '../system/errors.ts';
import { isInside, isRegularFile, makeFolder, realPath, unlessMissing } from '../system/files.ts';
import { withScratchFile } from '../system/scratch.ts';
import { type GitTarget, git, gitCommand, readConfig, runGit, tryGit } from './git.ts';

/** Keeps a command line well below the system's limit. */
const PATHS_PER_COMMAND = 1000;

/** A place in a repository: a checkout, or a bare repository's own folder, which has no `path`. */
export interface Repository extends GitTarget {
  commonDir: string;
  /** The main checkout. A bare repository has none. */
  mainPath?: string;
}

/** The only git call that discovers a repository from a folder. `rev-parse` runs nothing that a config names. */
export async function discoverRepository(folder: string): Promise<Repository> {
  const args = ['-C', folder, 'rev-parse', '--path-format=absolute', '--git-dir', '--git-common-dir'];
  // Without a work tree the last option fails, after the others have printed their paths.
  const { stdout, stderr } = await runGit(gitCommand([...args, '--show-toplevel']));
  const [gitDir, commonDir, path] = stdout.split('\n').filter(Boolean).map(realPath);
  if (!gitDir || !commonDir) {
    const message = `${folder} is not in a usable git repository: ${stderr.trim()}`;
    const hint = "Go to your project's folder, or run 'git init' and commit first.";
    throw new KtrdrError('not-a-repository', message, { hint });
  }
  const mainPath = path && gitDir === commonDir ? path : await mainCheckoutOf(commonDir);
  return { gitDir, commonDir, path, mainPath };
}

async function mainCheckoutOf(commonDir: string): Promise<string | undefined> {
  const setting = async (...args: string[]) =>
    (await tryGit({ gitDir: commonDir }, ['config', ...args])).stdout.trim();
  const [bare, worktree] = await Promise.all([setting('--bool', 'core.bare'), setting('core.worktree')]);
  return bare === 'true' ? undefined : resolve(commonDir, worktree || '..');
}

/** Where to talk to remotes from. A relative URL or helper program starts there, and must not lead into a sandbox. */
export function mainTarget({ commonDir, mainPath }: Pick<Repository, 'commonDir' | 'mainPath'>): GitTarget {
  return { gitDir: commonDir, path: mainPath };
}

/** Where the `.git` in a checkout leads. A service may have changed it, so compare it and never follow it. */
export function claimedGitDir(path: string): string | undefined {
  const dotGit = join(path, '.git');
  if (!isRegularFile(dotGit)) return existsSync(dotGit) ? realPath(dotGit) : undefined;
  const target = /^gitdir: (.+)/.exec(readFileSync(dotGit, 'utf8'))?.[1];
  return target && realPath(resolve(path, target));
}

/** Keeps files out of git without touching a tracked file. It applies to all worktrees. */
export function excludeFromGit(commonDir: string, patterns: readonly string[]): void {
  const file = realPath(join(commonDir, 'info', 'exclude'));
  const listed = unlessMissing(() => readFileSync(file, 'utf8'))?.split(/\r?\n/) ?? [''];
  const missing = patterns.filter((pattern) => !listed.includes(pattern));
  if (missing.length === 0) return;
  makeFolder(dirname(file));
  appendFileSync(file, `${listed.at(-1) ? '\n' : ''}${missing.join('\n')}\n`);
}

/** Whether git neither tracks the file nor would show it. */
export async function isIgnored(checkout: GitTarget, file: string): Promise<boolean> {
  return (await tryGit(checkout, ['check-ignore', '--quiet', '--', file])).status === 0;
}

export async function listFiles(checkout: GitTarget, args: readonly string[]): Promise<string[]> {
  return (await git(checkout, ['ls-files', '-z', ...args])).split('\0').filter(Boolean);
}

export function trackedFiles(checkout: GitTarget, globs: readonly string[]): Promise<string[]> {
  return listFiles(checkout, matching(globs));
}

/** Ignored files that match `globs`. With no globs: all of them, but an entirely ignored folder as one `name/`. */
export function ignoredFiles(checkout: GitTarget, globs?: readonly string[]): Promise<string[]> {
  const scope = globs ? matching(globs) : ['--directory'];
  return listFiles(checkout, ['--others', '--ignored', '--exclude-standard', ...scope]);
}

/** The untracked files at or below `paths` that `patterns` match, which are written as in a `.gitignore`. */
export function includedFiles(
  checkout: GitTarget,
  patterns: string,
  paths: readonly string[],
): Promise<string[]> {
  return withScratchFile(patterns, async (file) => {
    const found: string[][] = [];
    for (let start = 0; start < paths.length; start += PATHS_PER_COMMAND) {
      const scope = paths.slice(start, start + PATHS_PER_COMMAND).map((path) => `:(literal)${path}`);
      found.push(
        await listFiles(checkout, ['--others', '--ignored', `--exclude-from=${file}`, '--', ...scope]),
      );
    }
    return found.flat();
  });
}

/** Has git ignore those of `paths` that it would show as untracked. */
export async function keepIgnored(checkout: Repository, paths: readonly string[]): Promise<void> {
  if (paths.length === 0) return;
  const shown = await listFiles(checkout, [
    '--others',
    '--exclude-standard',
    '--directory',
    '--no-empty-directory',
  ]);
  const isShown = (path: string) => shown.some((entry) => isInside(entry, path) || isInside(path, entry));
  const patterns = paths.filter(isShown).map((path) => `/${path.replace(/[\\*?[ ]/g, '\\$&')}`);
  excludeFromGit(checkout.commonDir, patterns);
}

export async function trackedFolders(checkout: GitTarget): Promise<string[]> {
  return (await git(checkout, ['ls-tree', '-r', '-d', '-z', '--name-only', 'HEAD']))
    .split('\0')
    .filter(Boolean);
}

/** `core.hooksPath`, if it is relative, and so names another folder in each worktree. */
export async function hooksFolder(checkout: GitTarget): Promise<string | undefined> {
  // The last value is the one with which we turn hooks off.
  const path = (await readConfig(checkout, '^core\\.hookspath$')).at(-2)?.[1];
  return path && !/^[/~]/.test(path) ? normalize(path).replace(/\/$/, '') : undefined;
}

export interface Match {
  path: string;
  line: number;
  text: string;
}

/** The lines of tracked text files that have one of `words`, cut short. */
export async function grepFiles(
  checkout: GitTarget,
  words: readonly string[],
  pathspecs: readonly string[],
): Promise<Match[]> {
  const matches: Match[] = [];
  const onLine = (found: string) => {
    const [path = '', line, text] = found.split('\0');
    if (text && matches.length < MAX_MATCHES)
      matches.push({ path, line: Number(line), text: text.slice(0, 1000) });
  };
  const options = ['-z', '-n', '-I', '-F', '--no-color', '--no-column', '--no-recurse-submodules'];
  const patterns = words.flatMap((word) => ['-e', word]);
  await tryGit(checkout, ['grep', ...options, ...patterns, '--', ...pathspecs], {
    onLine,
  });
  return matches;
}

const MAX_MATCHES = 10_000;

export async function committedText(
  repository: GitTarget,
  file: string,
  revision = 'HEAD',
): Promise<string | undefined> {
  const { status, stdout } = await tryGit(repository, ['cat-file', 'blob', `${revision}:${file}`]);
  return status === 0 ? stdout : undefined;
}

/**
 * Those of `values` that a file has: one of HEAD, or one in the checkout that git doesn't ignore.
 * They go through stdin, where no other user can see them.
 */
export async function foundInFiles(
  checkout: GitTarget,
  values: readonly string[],
  where: 'HEAD' | 'checkout',
): Promise<string[]> {
  const linesOf = (value: string) => value.split(/\r?\n/).filter(Boolean);
  const patterns = values.filter((value) => !value.includes('\0')).flatMap(linesOf);
  if (patterns.length === 0) return [];
  const format = ['--no-color', '--no-line-number', '--no-column', '-h', '--only-matching'];
  const scope = ['--no-recurse-submodules', '-I', where === 'HEAD' ? 'HEAD' : '--untracked', '--'];
  const input = `${patterns.join('\n')}\n`;
  const { stdout } = await tryGit(checkout, ['grep', ...format, '-F', '-f', '-', ...scope], { input });
  const found = new Set(linesOf(stdout));
  return values.filter((value) => !value.includes('\0') && linesOf(value).every((line) => found.has(line)));
}

function matching(globs: readonly string[]): string[] {
  return ['--', ...globs.map((glob) => `:(glob)${glob}`)];
}
