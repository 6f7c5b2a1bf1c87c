// Compose forgets an anonymous volume with its container. We keep it from `down` until the next `up`.
import { removeContainer } from '../../docker/containers.ts';
import { SANDBOX } from '../../docker/labels.ts';
import type { Mount } from '../../docker/mounts.ts';
import { createPredecessor, protectVolumes } from '../../docker/placeholders.ts';
import { inspectVolumes, isAnonymous } from '../../docker/volumes.ts';
import type { Operation } from '../../system/operation.ts';
import { type ContainerMounts, replicaOf } from '../record/mounts.ts';
import { engineOf, type Sandbox } from '../record/sandbox.ts';

/** Keeps `docker volume prune`, which is meant for just such volumes, from those of a stack that is down. */
export async function protectAnonymousVolumes(
  sandbox: Sandbox,
  containers: readonly ContainerMounts[],
  operation: Operation,
): Promise<void> {
  await releaseAnonymousVolumes(sandbox, operation);
  const mounts = await anonymousMounts(sandbox, containers, operation);
  const volumes = [...new Set(mounts.flatMap(({ volume }) => volume ?? []))];
  if (volumes.length === 0) return;
  const labels = { [SANDBOX]: sandbox.id };
  await protectVolumes(engineOf(sandbox), { name: protectorOf(sandbox), labels, volumes }, operation);
}

export function releaseAnonymousVolumes(sandbox: Sandbox, { signal }: Operation): Promise<void> {
  return removeContainer(engineOf(sandbox), protectorOf(sandbox), { signal });
}

/** Has the next `compose up` give the removed containers' anonymous volumes to their successors. */
export async function reattachAnonymousVolumes(
  sandbox: Sandbox,
  removed: readonly ContainerMounts[],
  operation: Operation,
): Promise<void> {
  if (removed.length === 0) return;
  const isActive = ({ service }: ContainerMounts) => sandbox.services.some(({ name }) => name === service);
  for (const container of removed.filter(isActive)) {
    const mounts = await anonymousMounts(sandbox, [container], operation);
    const identity = { project: sandbox.id, service: container.service, replica: replicaOf(container) };
    if (mounts.length > 0) await createPredecessor(engineOf(sandbox), identity, mounts, operation);
  }
  const inactive = removed.filter((container) => !isActive(container));
  await protectAnonymousVolumes(sandbox, inactive, operation);
}

/** Leaves out volumes that are gone, since Docker would create an empty one without the image's files. */
async function anonymousMounts(
  sandbox: Sandbox,
  containers: readonly ContainerMounts[],
  operation: Operation,
): Promise<Mount[]> {
  const mounts = containers.flatMap((container) => container.mounts);
  const names = mounts.flatMap(({ volume = '' }) => (isAnonymous(volume) ? [volume] : []));
  const existing = await inspectVolumes(engineOf(sandbox), names, operation);
  return mounts.filter(({ volume }) => existing.some(({ name }) => name === volume));
}

function protectorOf({ id }: Sandbox): string {
  return `ktrdr-volumes_${id}`;
}
