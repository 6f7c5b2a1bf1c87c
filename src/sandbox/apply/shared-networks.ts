// Compose gives a container its service's name on every network that it joins. On a network that other stacks use,
// `db` would then lead to any of them. So the overlay leaves shared networks out, and they are joined here.
import { canHideNames } from '../../docker/capabilities.ts';
import { inspectServiceContainers } from '../../docker/containers.ts';
import { serviceHostNames } from '../../docker/model.ts';
import { connectNetwork, disconnectNetwork, networkExists } from '../../docker/networks.ts';
import { KtrdrError } from '../../system/errors.ts';
import type { Operation } from '../../system/operation.ts';
import { sharedNetworksOf } from '../overlay/network-plan.ts';
import { engineOf, isOwnName } from '../record/sandbox.ts';
import { type Stack, sharingOf } from '../stack/stack.ts';

export function hasSharedNetworks(stack: Stack): boolean {
  return stack.sandbox.services.some(({ name }) => sharedNetworksOf(name, sharingOf(stack)).length > 0);
}

/** Throws if the stack shares a network, and the engine would let its services' names lead to other stacks there. */
export async function assertMayShareNetworks(stack: Stack, operation: Operation): Promise<void> {
  if (!hasSharedNetworks(stack) || (await canHideNames(engineOf(stack.sandbox), operation))) return;
  const message =
    "Nothing was started: on a network in 'share', Podman would let a service's name lead to another stack's container";
  const hint = "Take the network out of 'share' in ktrdr.yaml, and the sandbox gets its own. Or use Docker.";
  throw new KtrdrError('not-isolated', message, { hint });
}

/** Puts each container on the networks that `share:` lists, and takes it off those of the file that it doesn't. */
export async function joinSharedNetworks(stack: Stack, operation: Operation): Promise<void> {
  const { sandbox, model } = stack;
  const foreign = Object.values(model.networks ?? {}).flatMap(({ name }) =>
    isOwnName(name, sandbox) ? [] : name,
  );
  if (foreign.length === 0) return;
  const engine = engineOf(sandbox);
  const hidden = serviceHostNames(model);

  for (const { id: container, service, networks = [] } of await inspectServiceContainers(
    engine,
    sandbox.id,
    operation,
  )) {
    const wanted = sharedNetworksOf(service, sharingOf(stack));
    const isUnwanted = (name: string) =>
      foreign.includes(name) && !wanted.includes(name) && name !== model.services[service]?.network_mode;
    for (const network of networks.filter(isUnwanted))
      await disconnectNetwork(engine, { network, container }, operation);
    for (const network of wanted.filter((name) => !networks.includes(name))) {
      if (!(await networkExists(engine, network, operation))) throw missingNetwork(network);
      await connectNetwork(
        engine,
        { network, container, aliases: [`${service}.${sandbox.id}`], hidden },
        operation,
      );
    }
  }
}

function missingNetwork(name: string): KtrdrError {
  return new KtrdrError('network-missing', `'share' lists the network ${name}, which doesn't exist`, {
    hint: `Start the stack that makes it, or run: docker network create ${name}`,
  });
}
