import { rmSync, statSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { JOURNAL_SUFFIXES } from '../../docker/copy/plan.ts';
import { bindSources, isHostFolder } from '../../docker/mounts.ts';
import { writeAtomic } from '../../system/files.ts';
import type { Operation } from '../../system/operation.ts';
import { emptyFolder } from '../../system/remove.ts';
import { holdsOnlySettings, PLACEHOLDERS } from '../files/data-folders.ts';
import { storedMounts } from '../record/mounts.ts';
import type { Sandbox } from '../record/sandbox.ts';
import { chownForRemoval } from '../worktree/foreign-files.ts';
import { isDatabaseKey } from './database-files.ts';
import { findSandboxVolumes } from './find-volumes.ts';
import type { DataVolume } from './snapshot.ts';
import { withSandboxData } from './unfinished.ts';

/** Deletes the data in the mounted folders and database files that a snapshot covers, which `down -v` leaves. The stack must be down. */
export function emptyDataFolders(
  sandbox: Sandbox,
  operation: Operation,
  only?: readonly DataVolume[],
): Promise<void> {
  return withSandboxData(sandbox, operation, async (current) => {
    for (const { key, volume } of only ?? (await findSandboxVolumes(current, operation)).volumes) {
      if (isDatabaseKey(key)) await removeDatabase(current, volume, operation);
      else if (isHostFolder(volume) && !holdsOnlySettings([volume], [key, basename(volume)])) {
        await chownForRemoval(current, operation, volume);
        await emptyFolder(volume, PLACEHOLDERS);
      }
    }
  });
}

async function removeDatabase(sandbox: Sandbox, file: string, operation: Operation): Promise<void> {
  if (dirname(file) !== sandbox.path) await chownForRemoval(sandbox, operation, dirname(file));
  for (const suffix of JOURNAL_SUFFIXES) rmSync(file + suffix, { force: true });
  // Docker would put a folder in the place of a missing file that is mounted by itself.
  if (storedMounts(sandbox).flatMap(bindSources).includes(file)) writeAtomic(file, '', statSync(file).mode);
  else rmSync(file);
}
