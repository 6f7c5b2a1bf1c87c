import { restartContainers, startContainer } from '../../docker/containers.ts';
import { engineOf } from '../record/sandbox.ts';
import type { ApprovedContainers, ApprovedStack } from '../trust/approval.ts';

/** Starts or restarts one of the containers that `applyStack` created for this stack. */
export function startService(
  stack: ApprovedStack,
  container: string,
  action: 'start' | 'restart',
): Promise<void> {
  return startContainer(engineOf(stack.sandbox), container, action);
}

export function restartServices({ sandbox, ids }: ApprovedContainers): Promise<void> {
  return restartContainers(engineOf(sandbox), ids);
}
