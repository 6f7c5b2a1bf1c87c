// A sandbox's record can be lost, and rebuilt from its folder. A marker in its git folder, which untrusted code
// can't write, keeps it from coming back trusted, and names the backup of its real secrets.
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { resolveCommit } from '../../git/refs.ts';
import { readText, writeIfChanged } from '../../system/files.ts';
import type { Sandbox } from '../record/sandbox.ts';
import { hasTrustRecord, saveTrust } from '../record/trust.ts';
import { hasUntrustedCommits } from './commits.ts';
import { readVault, recoverVault } from './secrets/vault.ts';

export function writeMarker(sandbox: Sandbox): void {
  if (existsSync(sandbox.gitDir)) writeIfChanged(markerOf(sandbox), readVault(sandbox.id).backup ?? '');
}

export function removeMarker(sandbox: Sandbox): void {
  rmSync(markerOf(sandbox), { force: true });
}

/** Makes a new record's sandbox untrusted, with its real secrets, if its folder has the marker. */
export function obeyMarker(sandbox: Sandbox): void {
  const backup = readText(markerOf(sandbox));
  if (backup === undefined) return;
  if (/^[\w-]+$/.test(backup)) recoverVault(sandbox.id, backup);
  saveTrust(sandbox.id, { trusted: false, outdated: true });
}

/** Call it before a rebuilt record is saved. Earlier releases left no marker, so their agents' commits count too. */
export async function recoverTrust(sandbox: Sandbox): Promise<void> {
  if (hasTrustRecord(sandbox.id) || !existsSync(sandbox.gitDir)) return;
  obeyMarker(sandbox);
  const head = await resolveCommit({ gitDir: sandbox.gitDir }, 'HEAD');
  if (head && (await hasUntrustedCommits(sandbox, head)))
    saveTrust(sandbox.id, { trusted: false, outdated: true });
}

function markerOf({ gitDir }: Sandbox): string {
  return join(gitDir, 'ktrdr-untrusted');
}
