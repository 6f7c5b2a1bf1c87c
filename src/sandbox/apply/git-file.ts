// In a worktree `.git` is a file that points outside the folder, so git doesn't work in a container or a build.
import { join } from 'node:path';
import { KtrdrError } from '../../system/errors.ts';
import { isRegularFile } from '../../system/files.ts';
import type { Operation } from '../../system/operation.ts';
import type { Sandbox } from '../record/sandbox.ts';

const NEEDS_GIT =
  /not a git repository|\.git(\/\S+|:).*(not a directory|not found|no such file)|(not a directory|ENOTDIR).*\.git\//i;

/** Runs a build or a start. If it fails for want of a git folder, the error says why that is missing. */
export async function explainingGitFile<T>(
  sandbox: Sandbox,
  { onEvent }: Operation,
  work: (watching: Pick<Operation, 'onEvent'>) => Promise<T>,
): Promise<T> {
  let seen = false;
  try {
    return await work({
      onEvent(event) {
        seen ||= event.type === 'output' && NEEDS_GIT.test(event.line);
        onEvent?.(event);
      },
    });
  } catch (error) {
    if (!(error instanceof KtrdrError) || !(seen || NEEDS_GIT.test(error.message))) throw error;
    if (!isRegularFile(join(sandbox.path, '.git'))) throw error;
    const cause =
      'Something needs the git folder, but a sandbox is a git worktree: its .git is a file, which points outside the container.';
    const hint =
      "Pass what it reads from git as a build argument or a variable. Or make a full clone, and run 'ktrdr sandbox init' there.";
    throw new KtrdrError(error.code, `${error.message}\n${cause}`, { hint, cause: error });
  }
}
