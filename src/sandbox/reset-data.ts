import { listServiceContainers, stopContainers } from '../docker/containers.ts';
import { isHostFolder } from '../docker/mounts.ts';
import { removeResources } from '../docker/resources.ts';
import { hasCode } from '../system/errors.ts';
import type { Operation } from '../system/operation.ts';
import { down } from './down.ts';
import { engineOf, type Sandbox } from './record/sandbox.ts';
import { emptyDataFolders } from './snapshots/empty-folders.ts';
import { findSandboxVolumes } from './snapshots/find-volumes.ts';
import { reportLeftOut } from './snapshots/report.ts';
import { restoreSnapshot } from './snapshots/restore.ts';
import type { SnapshotName } from './snapshots/snapshot.ts';
import { requireSnapshot } from './snapshots/store.ts';
import type { Stack } from './stack/stack.ts';

export interface ResetOptions extends Operation {
  /** Without one, the sandbox is left with no data. */
  snapshot?: SnapshotName;
  /** Also empties mounted folders that the snapshot lacks. They may be older than their mount, so save them first. */
  emptyFolders?: boolean;
  /** Called with the resolved stack before the snapshot is restored. Throw to refuse. */
  approve?: (stack: Stack) => Promise<void>;
}

const STOP_SECONDS = 3;

/**
 * Leaves a sandbox with exactly a snapshot's data: unlike a restore, it removes the volumes that were added since.
 * If there is data, the stack is left stopped, so that no old container migrates it before the next `up`.
 */
export async function resetData(sandbox: Sandbox, options: ResetOptions): Promise<void> {
  const { snapshot, emptyFolders, approve, ...operation } = options;
  const engine = engineOf(sandbox);
  const kept = snapshot ? requireSnapshot(sandbox, snapshot).volumes.map(({ key }) => key) : [];
  const { volumes } = await findSandboxVolumes(sandbox, operation);
  const added = volumes.flatMap(({ key, volume }) => (kept.includes(key) ? [] : volume));
  const addedVolumes = added.filter((volume) => !isHostFolder(volume));
  if ((emptyFolders ? added : addedVolumes).length > 0) {
    await down(sandbox, operation);
    if (emptyFolders) await emptyDataFolders(sandbox, operation);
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
