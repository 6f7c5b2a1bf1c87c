// What untrusted code may ask of its own stack.
import { inspectServiceContainers, stopContainers } from '../docker/containers.ts';
import { bindSources } from '../docker/mounts.ts';
import { isInside, realPath } from '../system/files.ts';
import type { Operation } from '../system/operation.ts';
import { withSandbox } from './record/lock.ts';
import { engineOf, type Sandbox } from './record/sandbox.ts';
import { prepareStack } from './stack/stack.ts';
import { type ApprovedStack, assertApproved } from './trust/approval.ts';
import { up } from './up.ts';

const STOP_SECONDS = 3;

/** The stack as its files now describe it. Throws if that has changes that no one has approved. */
export function approvedStack(sandbox: Sandbox, operation: Operation): Promise<ApprovedStack> {
  return withSandbox(sandbox, operation, async (current) =>
    assertApproved(await prepareStack(current, operation), operation),
  );
}

/**
 * `up --build`, which also restarts the services that mount the folder. They stop first, and the caller pauses the
 * agent, so that nothing changes the files while they are read and rewritten.
 */
export async function rebuild(sandbox: Sandbox, operation: Operation): Promise<Sandbox> {
  // A refusal leaves the stack running.
  await approvedStack(sandbox, operation);
  const containers = await inspectServiceContainers(engineOf(sandbox), sandbox.id, operation);
  const overlaps = (source: string) => isInside(sandbox.path, source) || isInside(source, sandbox.path);
  const mounting = containers.filter((container) => bindSources(container).map(realPath).some(overlaps));
  await stopContainers(
    engineOf(sandbox),
    mounting.map(({ id }) => id),
    STOP_SECONDS,
    operation,
  );
  return up(sandbox, { ...operation, build: true, hostHooks: false });
}
