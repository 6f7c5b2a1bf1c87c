import { inspectServiceContainers } from '../../docker/containers.ts';
import { type PortHolder, portHolders } from '../../docker/port-holders.ts';
import { KtrdrError } from '../../system/errors.ts';
import { isPortFree } from '../../system/network.ts';
import type { Operation } from '../../system/operation.ts';
import { engineOf, type Sandbox } from '../record/sandbox.ts';
import { allRecords } from '../record/store.ts';

/** Throws, naming the holder, when something other than the sandbox itself has one of its ports. */
export async function assertPortsFree(sandbox: Sandbox, operation: Operation): Promise<void> {
  if (!(await firstConflict(sandbox, operation))) return;
  // The engine may still be starting a container for an `up` that was killed. It binds the port before it lists it,
  // and answers an inspection only once the start is over.
  await inspectServiceContainers(engineOf(sandbox), sandbox.id, operation);
  const conflict = await firstConflict(sandbox, operation);
  if (!conflict) return;
  throw new KtrdrError('port-held', conflict, {
    hint: `Stop it, or move this sandbox: ktrdr sandbox init --slot ${firstUnusedSlot(sandbox)}`,
  });
}

async function firstConflict(sandbox: Sandbox, operation: Operation): Promise<string | undefined> {
  const { ports, services, remoteHost } = sandbox;
  let holders: PortHolder[] | undefined;
  for (const { published, protocol, address, service } of ports) {
    if (!services.some(({ name }) => name === service)) continue;
    // Docker binds what it publishes, so only a port that is bound, or out of our sight, is worth a question.
    if (!remoteHost && (await isPortFree(published, protocol, address))) continue;
    holders ??= await portHolders(engineOf(sandbox), operation);
    const holder = holders.find(({ holds }) => holds(published, protocol));
    if (holder ? holder.project === sandbox.id : remoteHost) continue;
    return `port ${published} (${service}) is held by ${holder ? `container "${holder.container}"` : 'another program'}`;
  }
  return undefined;
}

function firstUnusedSlot(sandbox: Sandbox): number {
  const rivals = allRecords().filter(
    (other) => other.commonDir === sandbox.commonDir || (other.preset && sandbox.preset),
  );
  let slot = 1;
  while (rivals.some((rival) => rival.slot === slot)) slot++;
  return slot;
}
