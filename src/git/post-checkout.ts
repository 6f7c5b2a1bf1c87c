// The only git hook that we run. It may be one of the worktree's files, so those must be trusted.
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { unlessMissing } from '../system/files.ts';
import { forwardOutput, type Operation } from '../system/operation.ts';
import { run, withAbsolutePath } from '../system/process.ts';
import { isAtLeast } from '../system/text.ts';
import { git, gitVersion, readConfig, withoutGitLocation } from './git.ts';
import type { Worktree } from './worktrees.ts';

const HOOK = 'post-checkout';
const HAS_HOOK_COMMAND = '2.36';
const EXECUTABLE = 0o111;

export async function hasPostCheckout(worktree: Worktree): Promise<boolean> {
  const [file, events] = await Promise.all([hookFile(worktree), readConfig(worktree, '^hook\\..+\\.event$')]);
  return file !== undefined || events.some(([, event]) => event === HOOK);
}

/** Runs the hook as `git worktree add` would, and returns its exit status. */
export async function runPostCheckout(
  worktree: Worktree,
  env: NodeJS.ProcessEnv,
  operation: Operation,
): Promise<number> {
  const head = await git(worktree, ['rev-parse', 'HEAD']);
  const hookArgs = ['0'.repeat(head.length), head, '1'];
  const [program, ...args] = isAtLeast(await gitVersion(), HAS_HOOK_COMMAND)
    ? ['git', 'hook', 'run', '--ignore-missing', HOOK, '--', ...hookArgs]
    : [await hookFile(worktree), ...hookArgs];
  if (!program) return 0;
  const command = { program, args, cwd: worktree.path, env: withoutGitLocation(env) };
  return (await run(command, { signal: operation.signal, onLine: forwardOutput(operation) })).status;
}

/** Asks git without `gitCommand`, whose options hide the hooks' folder. */
async function hookFile({ gitDir, path }: Worktree): Promise<string | undefined> {
  const args = [`--git-dir=${gitDir}`, 'rev-parse', '--git-path', `hooks/${HOOK}`];
  const env = withAbsolutePath(withoutGitLocation(process.env));
  const { stdout } = await run({ program: 'git', args, cwd: path, env });
  const file = resolve(path, stdout.replace(/\n$/, ''));
  const stats = unlessMissing(() => statSync(file));
  return stats?.isFile() && stats.mode & EXECUTABLE ? file : undefined;
}
