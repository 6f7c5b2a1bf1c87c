// Which of the main checkout's ignored files a sandbox needs. Only the main checkout's own files decide that:
// a branch may be a stranger's, and could name any secret.
import { existsSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { type NamedPath, namedPaths } from '../../docker/named-paths.ts';
import { hooksFolder, ignoredFiles, includedFiles } from '../../git/repository.ts';
import type { Worktree } from '../../git/worktrees.ts';
import { findComposeFiles, isOverrideFile } from '../../project/compose-files.ts';
import { holdsDependencies, isGenerated } from '../../project/dependencies.ts';
import type { Settings } from '../../project/settings.ts';
import { hasCode } from '../../system/errors.ts';
import { isFolder, isInside, isRegularFile, readBytes, readText, realPath } from '../../system/files.ts';
import type { Operation } from '../../system/operation.ts';
import { callersEnvironment } from '../record/environment.ts';
import { ENV_FILE } from '../record/sandbox.ts';
import { isDotenvFile } from './copied.ts';
import { holdsOnlySettings, isDatabaseFile } from './data-folders.ts';
import { readUsersDotenv } from './env-file.ts';

const INCLUDE_FILE = '.worktreeinclude';

/** Paths relative to the checkout. */
export interface NeededFiles {
  /** What git lists as ignored, with a wholly ignored folder as one entry. */
  ignored: string[];
  /** Files and folders that the settings and conventions ask for. */
  listed: string[];
  /** Files and folders that the stack reads. */
  named: string[];
  /** Those of `named` that hold variables. */
  envFiles: string[];
  /** Folders that services write their data to. */
  data: string[];
}

export async function neededFiles(
  main: Worktree,
  settings: Settings,
  operation: Operation,
): Promise<NeededFiles> {
  const globs = settings.copy.flatMap((pattern) => [pattern, join(pattern, '**')]);
  const [entries, matched, hooks] = await Promise.all([
    ignoredFiles(main),
    globs.length > 0 ? ignoredFiles(main, globs) : [],
    hooksFolder(main),
  ]);
  const ignored = entries.map(withoutSlash).filter((path) => path !== ENV_FILE);
  const isSettled = (path: string) =>
    holdsDependencies(path, []) || (isUsual(path) && isRegularFile(join(main.path, path)));
  const [included, stack] = await Promise.all([
    worktreeIncludes(main, ignored),
    // Compose is slow to start, so it is asked only when its answer can matter.
    ignored.every(isSettled) ? [] : stackPaths(main, settings, ignored, operation),
  ]);
  const listed = [
    ...entries.filter((entry) => !entry.endsWith('/') && isUsual(entry)),
    ...[...matched, ...included].map(withoutSlash),
    ...(hooks ? ignoredParts(ignored, hooks) : []),
  ];
  return {
    ignored,
    listed: listed.filter((path) => path !== ENV_FILE),
    ...sortPaths(main, settings, ignored, stack),
  };
}

function isUsual(path: string): boolean {
  return isDotenvFile(path) || isOverrideFile(basename(path)) || basename(path) === '.envrc';
}

/** Looks into installed packages and build output only when a pattern names them. */
async function worktreeIncludes(main: Worktree, ignored: string[]): Promise<string[]> {
  const patterns = readText(join(main.path, INCLUDE_FILE));
  if (!patterns) return [];
  const isWorthSearching = (path: string) => !isGenerated(path) || patterns.includes(basename(path));
  return includedFiles(main, patterns, ignored.filter(isWorthSearching));
}

/** What the main checkout's stack names, as relative paths. */
async function stackPaths(
  main: Worktree,
  settings: Settings,
  ignored: string[],
  operation: Operation,
): Promise<NamedPath[]> {
  const files = await findComposeFiles(main, settings, readUsersDotenv(main.path)).catch((error: unknown) => {
    if (hasCode(error, 'compose-ambiguous')) return [];
    throw error;
  });
  if (files[0] === undefined) return [];
  const env = { ...callersEnvironment(), PWD: main.path };
  const project = {
    name: 'main',
    engine: {},
    files,
    profiles: settings.profiles ?? [],
    folder: main.path,
    env,
  };
  // No model says which files `include` and `extends` brought in.
  const text = files.map((file) => (existsSync(file) ? readBytes(file, 16) : '')).join('\n');
  const mentioned = ignored.filter((path) => /\.ya?ml$/.test(path) && text.includes(basename(path)));
  const paths: NamedPath[] = [
    ...[...files, ...mentioned.map((path) => join(main.path, path))].map((path) => ({
      path,
      use: 'read' as const,
    })),
    ...[main.path, dirname(files[0])].map((folder) => ({
      path: join(folder, '.env'),
      use: 'env-file' as const,
    })),
    ...(await namedPaths(project, operation)),
  ];
  return paths
    .map((named) => ({ ...named, path: isInside(main.path, named.path) ? named.path : realPath(named.path) }))
    .filter(({ path }) => isInside(main.path, path) && path !== main.path)
    .map((named) => ({ ...named, path: relative(main.path, named.path) }));
}

/** Sorts the stack's paths into those to copy, and data. */
function sortPaths(
  main: Worktree,
  settings: Settings,
  ignored: string[],
  paths: NamedPath[],
): Pick<NeededFiles, 'named' | 'envFiles' | 'data'> {
  const full = (path: string) => join(main.path, path);
  const wanted = paths
    .filter(
      ({ path, target = '' }) =>
        !holdsDependencies(path, []) && !holdsDependencies(target, settings.dependencies),
    )
    .map((entry) => {
      const parts = ignoredParts(ignored, entry.path);
      const isIgnored = parts.includes(entry.path);
      // Below a tracked folder, only what someone put there by hand can be needed.
      return {
        ...entry,
        isIgnored,
        parts: isIgnored ? parts : parts.filter((part) => !isGenerated(part) && !isDatabaseFile(part)),
      };
    });
  const written = wanted.filter(
    ({ path, use, target = '', parts }) =>
      use === 'write' && isFolder(full(path)) && !holdsOnlySettings(parts.map(full), [path, target]),
  );
  const isData = (part: string) => written.some(({ path }) => isInside(path, part));
  const named = new Set(
    wanted.flatMap(({ path, use, isIgnored, parts }) => {
      if (isIgnored) return written.some((folder) => folder.path === path) ? [] : parts;
      return use === 'build' ? [] : parts.filter((part) => !isData(part));
    }),
  );
  const data = written.flatMap(({ path, isIgnored }) => (isIgnored ? [path] : []));
  const envFiles = paths.flatMap(({ path, use }) => (use === 'env-file' && named.has(path) ? [path] : []));
  return { named: [...named], envFiles, data };
}

/** `path` itself when it is ignored, and otherwise the ignored entries below it. */
function ignoredParts(ignored: readonly string[], path: string): string[] {
  if (ignored.some((entry) => `${path}/`.startsWith(`${entry}/`))) return [path];
  return ignored.filter((entry) => entry.startsWith(`${path}/`));
}

function withoutSlash(entry: string): string {
  return entry.replace(/\/$/, '');
}
