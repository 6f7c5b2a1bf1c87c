// A worktree's `.git` file. The user's own git follows it, so one that leads to the agent's config would run its programs.
import { existsSync, lstatSync, renameSync } from 'node:fs';
import { join, relative } from 'node:path';
import { excludeFromGit } from '../../git/repository.ts';
import { relinkWorktree } from '../../git/worktrees.ts';
import type { Sandbox } from '../../sandbox/record/sandbox.ts';
import { bestEffort } from '../../system/errors.ts';
import { isRegularFile, readText } from '../../system/files.ts';
import { notice, type Operation } from '../../system/operation.ts';
import { timestamp } from '../../system/text.ts';

const CHECK_INTERVAL_MS = 100;

/** A service that mounts the folder may have changed the file. */
export function restoreDotGit(sandbox: Sandbox): void {
  if (isIntact(sandbox)) return;
  const dotGit = join(sandbox.path, '.git');
  // A repository in its place may contain somebody's work.
  if (lstatSync(dotGit, { throwIfNoEntry: false })?.isDirectory()) {
    excludeFromGit(sandbox.commonDir, ['/.git.set-aside-*']);
    renameSync(dotGit, `${dotGit}.set-aside-${timestamp()}`);
  }
  relinkWorktree(sandbox);
}

/**
 * Some Docker Desktop releases drop the mount that hides the file, even after the container has started.
 * So any change to it is undone, and stops the agent. Returns a function that ends the watch.
 */
export function guardDotGit(sandbox: Sandbox, stopAgent: () => void, operation: Operation): () => void {
  const check = () => {
    // `destroy` may have removed the sandbox meanwhile.
    if (!existsSync(sandbox.path) || !existsSync(sandbox.gitDir) || isIntact(sandbox)) return;
    stopAgent();
    notice(operation, {
      code: 'dot-git-changed',
      subject: sandbox.name,
      message: "The sandbox's .git file was changed, so the agent was stopped and the file restored",
      hint: "Review the agent's work before you run anything in that folder.",
    });
    restoreDotGit(sandbox);
  };
  const timer = setInterval(() => bestEffort(check), CHECK_INTERVAL_MS).unref();
  return () => clearInterval(timer);
}

/** Only the text that git writes will do. Another path to the same folder could go through a symlink of the agent's. */
function isIntact({ gitDir, commonDir, path }: Sandbox): boolean {
  if (gitDir === commonDir) return true;
  const dotGit = join(path, '.git');
  const text = isRegularFile(dotGit) && readText(dotGit);
  return [gitDir, relative(path, gitDir)].some((target) => text === `gitdir: ${target}\n`);
}
