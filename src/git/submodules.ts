import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Operation } from '../system/operation.ts';
import { git, tryGit } from './git.ts';
import { type Worktree, withRepository } from './worktrees.ts';

export async function initSubmodules(
  worktree: Worktree,
  commonDir: string,
  operation: Operation,
): Promise<void> {
  if (!existsSync(join(worktree.path, '.gitmodules'))) return;
  const { signal } = operation;
  await withRepository(commonDir, operation, () => git(worktree, ['submodule', 'init'], { signal }));

  // git refuses a submodule at a local path, since a stranger's branch could name any folder.
  // One that the main checkout has cloned already is the user's own choice.
  const known = (await submodulesOf(worktree)).filter(({ name }) =>
    existsSync(join(commonDir, 'modules', name)),
  );
  if (known.length > 0) {
    const env = { GIT_ALLOW_PROTOCOL: 'file:git:http:https:ssh' };
    await git(worktree, ['submodule', 'update', '--', ...known.map(({ path }) => path)], { signal, env });
  }
  await git(worktree, ['submodule', 'update', '--init', '--recursive'], { signal });
}

async function submodulesOf(worktree: Worktree): Promise<{ name: string; path: string }[]> {
  const args = ['config', '--file=.gitmodules', '-z', '--get-regexp', '\\.path$'];
  const { stdout } = await tryGit(worktree, args);
  return stdout.split('\0').flatMap((entry) => {
    const [, name, path] = /^submodule\.(.+)\.path\n(.+)$/s.exec(entry) ?? [];
    return name && path && !name.includes('..') ? [{ name, path }] : [];
  });
}
