import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { describeCommits } from '../git/marked-commits.ts';
import { resolveCommit } from '../git/refs.ts';
import { ignoredFiles } from '../git/repository.ts';
import { inspectWork } from '../git/work.ts';
import { hasCode, KtrdrError } from '../system/errors.ts';
import { listFolder } from '../system/files.ts';
import { tryLock } from '../system/lock.ts';
import type { Operation } from '../system/operation.ts';
import { agentLockName, agentProcess } from './record/agent.ts';
import { withSandbox } from './record/lock.ts';
import { ENV_FILE, type Sandbox } from './record/sandbox.ts';
import { trustedSettingsOf } from './record/settings.ts';
import { readTrust } from './record/trust.ts';
import { ensurePinned, unapprovedChanges } from './trust/approval.ts';
import { readVault } from './trust/secrets/vault.ts';
import { markTrusted, tryPrepareStack } from './trust/state.ts';
import { chownForCheckout } from './worktree/foreign-files.ts';

/** What has changed in a sandbox since it was last trusted, and what trusting it allows. */
export interface TrustReview {
  /** The last trusted commit. */
  base: string;
  /** Each with its short id and subject, newest first. */
  commits: string[];
  /** The files that those commits change. */
  files: string[];
  uncommitted: string[];
  /** Ignored files, and folders as `name/`. No diff shows these. */
  ignored: string[];
  /** The stack's unapproved changes that reach outside the sandbox. Null when Compose can't read its files. */
  stack: string[] | null;
  /** The hooks that will run on the host again. */
  hooks: string[];
  /** The files that get their real secrets back. */
  secrets: string[];
}

export interface TrustOptions extends Operation {
  /** Called before anything changes, unless the sandbox is trusted already. Throw to cancel. */
  review?: (changes: TrustReview) => Promise<void>;
}

/** Ends a sandbox's untrusted state. Returns what had changed, or undefined if it was trusted already. */
export async function trustSandbox(
  given: Sandbox,
  options: TrustOptions = {},
): Promise<TrustReview | undefined> {
  const release = tryLock(agentLockName(given.id));
  if (!release) {
    const message = `An agent is running in ${given.name} (process ${agentProcess(given.id) ?? 'ending'})`;
    throw new KtrdrError('agent-running', message, {
      hint: 'Wait for it or stop it, then repeat the command.',
    });
  }
  return withSandbox(given, options, async (sandbox) => {
    if (readTrust(sandbox.id).trusted) return undefined;
    await chownForCheckout(sandbox, options);
    const changes = await changesSinceTrusted(sandbox, options);
    await options.review?.(changes);
    markTrusted(sandbox, options);
    return changes;
  }).finally(release);
}

async function changesSinceTrusted(sandbox: Sandbox, operation: Operation): Promise<TrustReview> {
  const { commit, since = Date.parse(sandbox.createdAt) } = readTrust(sandbox.id);
  const known = commit && (await resolveCommit(sandbox, commit));
  const base = known || ((await resolveCommit({ gitDir: sandbox.commonDir }, 'HEAD')) ?? 'HEAD');
  const ignored = (await ignoredFiles(sandbox)).filter(
    (file) => file !== ENV_FILE && changedAfter(join(sandbox.path, file), since),
  );
  const { hooks } = await trustedSettingsOf(sandbox);
  await ensurePinned(sandbox, operation);
  const stack = await tryPrepareStack(sandbox, operation);
  return {
    base,
    ...(await describeCommits(sandbox.gitDir, base)),
    uncommitted: (await inspectWork(sandbox)).changed,
    ignored,
    stack: stack ? unapprovedChanges(stack) : null,
    hooks: [...(hooks.up ?? []), ...(hooks.destroy ?? [])].flatMap(({ service, run }) =>
      service ? [] : run,
    ),
    secrets: Object.keys(readVault(sandbox.id).files),
  };
}

/** Goes by the inode's change time, which a program can't set back. */
function changedAfter(path: string, time: number): boolean {
  try {
    const stats = lstatSync(path.replace(/\/$/, ''));
    return (
      stats.ctimeMs > time ||
      (stats.isDirectory() && listFolder(path).some((name) => changedAfter(join(path, name), time)))
    );
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'EACCES')) return true;
    throw error;
  }
}
