// A sandbox's record can be lost, and rebuilt from its folder. A marker in its git folder, which untrusted code
// can't write, keeps it from coming back trusted.
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { resolveCommit } from '../../git/refs.ts';
import { writeIfChanged } from '../../system/files.ts';
import type { Sandbox } from '../record/sandbox.ts';
import { hasTrustRecord, saveTrust } from '../record/trust.ts';
import { hasUntrustedCommits } from './commits.ts';

export function writeMarker(sandbox: Sandbox): void {
  if (existsSync(sandbox.gitDir)) writeIfChanged(markerOf(sandbox), '');
}

export function removeMarker(sandbox: Sandbox): void {
  rmSync(markerOf(sandbox), { force: true });
}

export function hasMarker(sandbox: Sandbox): boolean {
  return existsSync(markerOf(sandbox));
}

/** Call it before a rebuilt record is saved. Earlier releases left no marker, so their agents' commits count too. */
export async function recoverTrust(sandbox: Sandbox): Promise<void> {
  if (hasTrustRecord(sandbox.id) || !existsSync(sandbox.gitDir)) return;
  const head = await resolveCommit({ gitDir: sandbox.gitDir }, 'HEAD');
  if (hasMarker(sandbox) || (head && (await hasUntrustedCommits(sandbox, head))))
    saveTrust(sandbox.id, { trusted: false, outdated: true });
}

function markerOf({ gitDir }: Sandbox): string {
  return join(gitDir, 'ktrdr-untrusted');
}
