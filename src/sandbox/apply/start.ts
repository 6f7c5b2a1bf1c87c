import { startContainer, stopContainers } from '../../docker/containers.ts';
import { type ContainerDetails, inspectContainers } from '../../docker/inspect.ts';
import { bindSources } from '../../docker/mounts.ts';
import { hostMountsOf } from '../overlay/restarts.ts';
import { engineOf, type Sandbox } from '../record/sandbox.ts';
import { isUntrusted } from '../record/trust.ts';
import { sharingOf } from '../stack/stack.ts';
import type { ApprovedContainers, ApprovedStack } from '../trust/approval.ts';
import { assertMountsStayInside } from '../trust/links.ts';

const RESTART_GRACE_SECONDS = 2;

/** Starts or restarts one of the containers that `applyStack` created for this stack. */
export async function startService(
  stack: ApprovedStack,
  container: ContainerDetails,
  action: 'start' | 'restart',
): Promise<void> {
  const { sandbox } = stack;
  if (!isUntrusted(sandbox.id)) return startContainer(engineOf(sandbox), container.id, action);
  if (action === 'restart') await stopContainers(engineOf(sandbox), [container.id], undefined, {});
  // The engine reports a volume that is bound to a folder without that folder.
  const declared = hostMountsOf(sharingOf(stack), container.service).map(({ source }) => source);
  await startChecked(sandbox, container.id, [...bindSources(container), ...declared]);
}

/** Restarts containers in order. Each is stopped before its mounts are checked, as it could make a symlink while it stops. */
export async function restartServices({ sandbox, ids }: ApprovedContainers): Promise<void> {
  const engine = engineOf(sandbox);
  for (const container of await inspectContainers(engine, ids)) {
    await stopContainers(engine, [container.id], RESTART_GRACE_SECONDS, {});
    await startChecked(sandbox, container.id, bindSources(container));
  }
}

/** Other code runs meanwhile, and may make a symlink just after the first check. */
async function startChecked(sandbox: Sandbox, id: string, sources: readonly string[]): Promise<void> {
  assertMountsStayInside(sandbox, sources);
  await startContainer(engineOf(sandbox), id, 'start');
  try {
    assertMountsStayInside(sandbox, sources);
  } catch (error) {
    await stopContainers(engineOf(sandbox), [id], 0, {});
    throw error;
  }
}
