import { basename } from 'node:path';
import { isHostFolder } from '../../docker/mounts.ts';
import type { Operation } from '../../system/operation.ts';
import { emptyFolder } from '../../system/remove.ts';
import { holdsOnlySettings, PLACEHOLDERS } from '../files/data-folders.ts';
import type { Sandbox } from '../record/sandbox.ts';
import { chownForRemoval } from '../worktree/foreign-files.ts';
import { findSandboxVolumes } from './find-volumes.ts';
import { withSandboxData } from './unfinished.ts';

/** Deletes the data in the mounted folders that a snapshot covers, which `down -v` leaves. The stack must be down. */
export function emptyDataFolders(sandbox: Sandbox, operation: Operation): Promise<void> {
  return withSandboxData(sandbox, operation, async (current) => {
    const folders = (await findSandboxVolumes(current, operation)).volumes.filter(
      ({ key, volume }) => isHostFolder(volume) && !holdsOnlySettings([volume], [key, basename(volume)]),
    );
    for (const { volume } of folders) {
      await chownForRemoval(current, operation, volume);
      await emptyFolder(volume, PLACEHOLDERS);
    }
  });
}
