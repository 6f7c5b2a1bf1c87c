import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { isInside } from '../system/files.ts';
import type { Operation } from '../system/operation.ts';
import { changedFiles } from './changes.ts';
import { type GitOptions, git, readConfig, withoutFilters } from './git.ts';
import { claimedGitDir } from './repository.ts';
import { type Worktree, withRepository } from './worktrees.ts';

export const GITLINK = '160000';

/** Call it only for a new checkout: git obeys the config of any repository that it finds in a submodule's folder. */
export async function initSubmodules(
  worktree: Worktree,
  commonDir: string,
  operation: Operation,
): Promise<void> {
  if (!hasSubmodules(worktree)) return;
  await initOneLevel(worktree, commonDir, operation);
  await git(worktree, ['submodule', 'update', '--init', '--recursive'], { signal: operation.signal });
}

/**
 * The same for unreviewed commits, whose URLs git would store in the shared config and clone with the user's keys.
 * Returns the URLs that the main checkout's HEAD doesn't have. A checkout with one of those gets no submodules.
 */
export async function initReviewedSubmodules(
  worktree: Worktree,
  mainGitDir: string,
  operation: Operation,
): Promise<string[]> {
  if (!hasSubmodules(worktree)) return [];
  const reviewed = await readConfig({ gitDir: mainGitDir }, '\\.url$', '--blob=HEAD:.gitmodules');
  const unknown = (await readConfig(worktree, '\\.url$', '--file=.gitmodules')).flatMap((entry) =>
    reviewed.some((other) => isDeepStrictEqual(entry, other)) ? [] : entry[1],
  );
  if (unknown.length > 0) return unknown;

  await initOneLevel(worktree, mainGitDir, operation, await withoutFilters(worktree));
  for (const submodule of await submodulesOf(worktree)) {
    const path = join(worktree.path, submodule.path);
    const gitDir = claimedGitDir(path);
    if (!gitDir || !isInside(join(worktree.gitDir, 'modules'), gitDir)) continue;
    const inMain = join(mainGitDir, relative(worktree.gitDir, gitDir));
    unknown.push(...(await initReviewedSubmodules({ gitDir, path }, inMain, operation)));
  }
  return unknown;
}

/** The paths at which `to` links to a repository and `from` doesn't. */
export async function addedGitlinks(gitDir: string, from: string, to: string): Promise<string[]> {
  const changes = await changedFiles({ gitDir }, from, to);
  return changes.flatMap(({ path, before, after }) =>
    after?.mode === GITLINK && before?.mode !== GITLINK ? path : [],
  );
}

/** The submodules that `to` adds, or points at another commit. */
export async function movedSubmodules(gitDir: string, from: string, to: string): Promise<string[]> {
  const changes = await changedFiles({ gitDir }, from, to);
  return changes.filter(({ after }) => after?.mode === GITLINK).map(({ path }) => path);
}

async function initOneLevel(
  worktree: Worktree,
  mainGitDir: string,
  operation: Operation,
  env?: GitOptions['env'],
): Promise<void> {
  const { signal } = operation;
  await withRepository(mainGitDir, operation, () => git(worktree, ['submodule', 'init'], { signal }));

  // git refuses a submodule at a local path, since a stranger's branch could name any folder.
  // One that the main checkout has cloned already is the user's own choice.
  const known = (await submodulesOf(worktree)).flatMap(({ name, path }) =>
    !name.includes('..') && existsSync(join(mainGitDir, 'modules', name)) ? path : [],
  );
  if (known.length > 0) {
    const withLocal = { ...env, GIT_ALLOW_PROTOCOL: 'file:git:http:https:ssh' };
    await git(worktree, ['submodule', 'update', '--', ...known], { signal, env: withLocal });
  }
  await git(worktree, ['submodule', 'update'], { signal, env });
}

function hasSubmodules({ path }: Worktree): boolean {
  return existsSync(join(path, '.gitmodules'));
}

async function submodulesOf(worktree: Worktree): Promise<{ name: string; path: string }[]> {
  return (await readConfig(worktree, '\\.path$', '--file=.gitmodules')).flatMap(([key, path]) => {
    const name = /^submodule\.(.+)\.path$/.exec(key)?.[1];
    return name && path ? { name, path } : [];
  });
}
