import { hasPostCheckout, runPostCheckout } from '../../git/post-checkout.ts';
import { notice, type Operation } from '../../system/operation.ts';
import { hostEnvironment } from '../record/environment.ts';
import { HOOK_CALLER } from '../record/lock.ts';
import type { Sandbox } from '../record/sandbox.ts';
import { isUntrusted } from '../record/trust.ts';
import type { HookPolicy } from './hooks.ts';

/** Runs a new sandbox's `post-checkout` hook. As with `git worktree add`, its failure doesn't undo the checkout. */
export async function runGitHook(sandbox: Sandbox, operation: Operation & HookPolicy): Promise<void> {
  if (operation.hooks === false || operation.hostHooks === false || !(await hasPostCheckout(sandbox))) return;
  const report = (code: string, what: string, hint: string) =>
    notice(operation, { code, subject: 'post-checkout', message: `git's post-checkout hook ${what}`, hint });
  const again = "'git checkout' in the sandbox runs it.";
  if (isUntrusted(sandbox.id)) {
    report('hook-skipped', 'was skipped, as the branch is untrusted', `Once you trust the files, ${again}`);
    return;
  }
  const env = { ...hostEnvironment(sandbox), [HOOK_CALLER]: String(process.pid) };
  const status = await runPostCheckout(sandbox, env, operation);
  operation.signal?.throwIfAborted();
  if (status !== 0) report('git-hook-failed', `exited with ${status}`, `Once it is fixed, ${again}`);
}
