// Making a sandbox untrusted, and trusted again. Call these under the sandbox's lock.

import { resolveCommit } from '../../git/refs.ts';
import { KtrdrError } from '../../system/errors.ts';
import type { Operation } from '../../system/operation.ts';
import type { Sandbox } from '../record/sandbox.ts';
import { trustedSettingsOf } from '../record/settings.ts';
import { allRecords } from '../record/store.ts';
import { readTrust, saveTrust } from '../record/trust.ts';
import { prepareStack, type Stack } from '../stack/stack.ts';
import { enforceTrust, pinTrustedStack, unpinStack } from './approval.ts';
import { untrustedMainCheckout } from './baseline.ts';
import { hasUntrustedCommits, markWorkUntrusted } from './commits.ts';
import { removeMarker } from './marker.ts';
import { restoreSecrets } from './secrets/restore.ts';
import { readVault, saveVault } from './secrets/vault.ts';

/** Whether a checkout of `commit` would have unreviewed code: from git, or from the main checkout's ignored files. */
export async function isUntrustedSource(
  project: Pick<Sandbox, 'commonDir' | 'mainPath'>,
  commit: string,
): Promise<boolean> {
  for (const other of allRecords()) if (other.commonDir === project.commonDir) await markWorkUntrusted(other);
  return untrustedMainCheckout(project) !== undefined || hasUntrustedCommits(project, commit);
}

/** Sets a new sandbox's state, before it has any files. A deleted sandbox of the same name may have left its own. */
export function startState(sandbox: Sandbox, trusted: boolean, operation: Operation): void {
  const earlier = readTrust(sandbox.id);
  restoreSecrets(sandbox, operation);
  unpinStack(sandbox);
  saveTrust(sandbox.id, trusted && earlier.trusted ? earlier : { trusted, outdated: true });
  // The files that it copies from such a main checkout have that one's placeholders.
  const main = untrustedMainCheckout(sandbox);
  if (main) saveVault(sandbox.id, { ...readVault(main.id), backup: undefined });
}

/** `stack` is the last trusted one. Without it, the main checkout's stack counts as that. */
export async function markUntrusted(sandbox: Sandbox, stack: Stack | undefined): Promise<void> {
  if (stack) pinTrustedStack(stack);
  else unpinStack(sandbox);
  const commit = await resolveCommit(sandbox, 'HEAD');
  saveTrust(sandbox.id, {
    trusted: false,
    outdated: true,
    commit,
    variables: (stack?.sandbox ?? sandbox).variables,
  });
}

/** Replaces an untrusted sandbox's secrets, whether or not Compose can read its files. */
export async function withholdSecrets(
  sandbox: Sandbox,
  stack: Stack | undefined,
  operation: Operation,
): Promise<Sandbox> {
  const model = { name: sandbox.id, services: {} };
  const changed = await enforceTrust(
    stack ?? { sandbox, settings: await trustedSettingsOf(sandbox), model },
    operation,
  );
  const current = changed ? await tryPrepareStack(sandbox, operation) : stack;
  const trust = readTrust(sandbox.id);
  // `trust` lists the ignored files that changed after this time.
  saveTrust(sandbox.id, { ...trust, since: trust.since ?? Date.now() });
  return current?.sandbox ?? sandbox;
}

/** Puts the real secrets back. The next start rebuilds and recreates what had the placeholders. */
export function markTrusted(sandbox: Sandbox, operation: Operation): void {
  restoreSecrets(sandbox, operation);
  removeMarker(sandbox);
  saveTrust(sandbox.id, { trusted: true, outdated: true });
  unpinStack(sandbox);
}

/** Undefined when the sandbox's files don't resolve. An agent may have been called to fix just that. */
export function tryPrepareStack(sandbox: Sandbox, { signal }: Operation): Promise<Stack | undefined> {
  return prepareStack(sandbox, { signal }).catch((error: unknown) => {
    if (error instanceof KtrdrError && error.fault === 'files') return undefined;
    throw error;
  });
}
