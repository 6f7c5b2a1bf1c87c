import { statSync } from 'node:fs';
import { listServiceContainers, stopContainers } from '../docker/containers.ts';
import { isHostFolder } from '../docker/mounts.ts';
import { removeResources } from '../docker/resources.ts';
import { hasCode } from '../system/errors.ts';
import type { Operation } from '../system/operation.ts';
import { down } from './down.ts';
import { engineOf, type Sandbox } from './record/sandbox.ts';
import { isDatabaseKey } from './snapshots/database-files.ts';
import { emptyDataFolders } from './snapshots/empty-folders.ts';
import { findSandboxVolumes } from './snapshots/find-volumes.ts';
import { reportLeftOut } from './snapshots/report.ts';
import { restoreSnapshot } from './snapshots/restore.ts';
import type { DataVolume, SnapshotName } from './snapshots/snapshot.ts';
import { requireSnapshot } from './snapshots/store.ts';
import type { Stack } from './stack/stack.ts';

export interface ResetOptions extends Operation {
  /** Without one, the sandbox is left with no data. */
  snapshot?: SnapshotName;
  /** Also empties mounted folders that the snapshot lacks. They may be older than their mount, so save them first. */
  emptyFolders?: boolean;
  /** Also deletes the database files that the snapshot lacks, if they were created after this time in milliseconds. */
  databasesSince?: number;
  /** Called with the resolved stack before the snapshot is restored. Throw to refuse. */
  approve?: (stack: Stack) => Promise<void>;
}

const STOP_SECONDS = 3;

/**
 * Leaves a sandbox with exactly a snapshot's data: unlike a restore, it removes the volumes that were added since.
 * If there is data, the stack is left stopped, so that no old container migrates it before the next `up`.
 */
export async function resetData(sandbox: Sandbox, options: ResetOptions): Promise<void> {
  const { snapshot, emptyFolders, databasesSince = Infinity, approve, ...operation } = options;
  const engine = engineOf(sandbox);
  const kept = snapshot ? requireSnapshot(sandbox, snapshot).volumes.map(({ key }) => key) : [];
  const { volumes } = await findSandboxVolumes(sandbox, operation);
  const isNewDatabase = ({ key, volume }: DataVolume) =>
    isDatabaseKey(key) && statSync(volume).birthtimeMs >= databasesSince;
  const added = volumes.filter(({ key }) => !kept.includes(key));
  const addedVolumes = added.map(({ volume }) => volume).filter((volume) => !isHostFolder(volume));
  const addedOnHost = added.filter((one) => isHostFolder(one.volume) && (emptyFolders || isNewDatabase(one)));
  if (addedVolumes.length + addedOnHost.length > 0) {
    await down(sandbox, operation);
    if (addedOnHost.length > 0) await emptyDataFolders(sandbox, operation, addedOnHost);
    await removeResources(engine, 'volume', addedVolumes, operation);
  }
  if (!snapshot) return;
  await restoreSnapshot(sandbox, {
    ...snapshot,
    ...operation,
    async approve(stack) {
      await approve?.(stack);
      const containers = await listServiceContainers(engine, sandbox.id, operation);
      await stopContainers(
        engine,
        containers.map(({ id }) => id),
        STOP_SECONDS,
        operation,
      );
    },
  }).catch((error: unknown) => {
    // The stack may have renamed or dropped every volume of the snapshot, and then starts empty.
    if (!hasCode(error, 'no-data')) throw error;
    reportLeftOut(kept, operation);
  });
}
