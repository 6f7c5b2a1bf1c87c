import { inspectServiceContainers, listContainers, type ServiceContainer } from '../../docker/containers.ts';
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
  let containers: ServiceContainer[] | undefined;
  for (const { published, protocol, address, service } of ports) {
    if (!services.some(({ name }) => name === service)) continue;
    // Docker binds what it publishes, so only a port that is bound, or on another machine, can be in conflict.
    if (!remoteHost && (await isPortFree(published, protocol, address))) continue;
    containers ??= await listContainers(engineOf(sandbox), {}, operation);
    const holder = containerHolding(containers, published, protocol);
    if (holder ? holder.project === sandbox.id : remoteHost) continue;
    return `port ${published} (${service}) is held by ${holder ? `container "${holder.name}"` : 'another program'}`;
  }
  return undefined;
}

export function containerHolding(
  containers: readonly ServiceContainer[],
  port: number,
  protocol: string,
): ServiceContainer | undefined {
  // Podman has no state "restarting", and refuses a filter that names it.
  return containers.find(
    ({ state, publishedPorts }) =>
      ['running', 'paused', 'restarting'].includes(state) &&
      publishedPorts.some((one) => one.port === port && one.protocol === protocol),
  );
}

function firstUnusedSlot(sandbox: Sandbox): number {
  const others = allRecords().filter(
    (other) => other.commonDir === sandbox.commonDir || (other.preset && sandbox.preset),
  );
  let slot = 1;
  while (others.some((other) => other.slot === slot)) slot++;
  return slot;
}
