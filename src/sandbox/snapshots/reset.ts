import { isAbsolute } from 'node:path';
import { listServiceContainers, stopContainers } from '../../docker/containers.ts';
import { removeResources } from '../../docker/resources.ts';
import type { Operation } from '../../system/operation.ts';
import { down } from '../down.ts';
import { engineOf, type Sandbox } from '../record/sandbox.ts';
import type { Stack } from '../stack/stack.ts';
import { findSandboxVolumes } from './find-volumes.ts';
import { restoreSnapshot } from './restore.ts';
import type { SnapshotName } from './snapshot.ts';
import { requireSnapshot } from './store.ts';

export interface ResetOptions extends Operation {
  /** Without one, the sandbox is left with no data. */
  snapshot?: SnapshotName;
  /** Called with the resolved stack before the snapshot is restored. Throw to refuse. */
  approve: (stack: Stack) => Promise<void>;
}

const STOP_SECONDS = 3;

/**
 * Leaves a sandbox with exactly a snapshot's data: unlike a restore, it removes the volumes that were added since.
 * If there is data, the stack is left stopped, so that no old container migrates it before the next `up`.
 */
export async function resetData(sandbox: Sandbox, options: ResetOptions): Promise<void> {
  const { snapshot, approve, ...operation } = options;
  const engine = engineOf(sandbox);
  const kept = snapshot ? requireSnapshot(sandbox, snapshot).volumes.map(({ key }) => key) : [];
  const { volumes } = await findSandboxVolumes(sandbox, operation);
  const added = volumes.filter(({ key }) => !kept.includes(key)).map(({ volume }) => volume);
  if (added.length > 0) {
    await down(sandbox, operation);
    await removeResources(
      engine,
      'volume',
      added.filter((volume) => !isAbsolute(volume)),
      operation,
    );
  }
  if (!snapshot) return;
  await restoreSnapshot(sandbox, {
    ...snapshot,
    ...operation,
    async approve(stack) {
      await approve(stack);
      const containers = await listServiceContainers(engine, sandbox.id, operation);
      await stopContainers(
        engine,
        containers.map(({ id }) => id),
        STOP_SECONDS,
        operation,
      );
    },
  });
}
