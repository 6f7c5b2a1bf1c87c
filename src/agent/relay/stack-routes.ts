import { inspectServiceContainers } from '../../docker/containers.ts';
import type { ContainerDetails } from '../../docker/inspect.ts';
import { nodeInContainer, nodeOnNetwork } from '../../docker/isolated-container.ts';
import { routedHost, routerName } from '../../sandbox/overlay/closed-network.ts';
import { connectAddress, engineOf, type Sandbox } from '../../sandbox/record/sandbox.ts';
import { isUntrusted } from '../../sandbox/record/trust.ts';
import { type AddressPlan, planAddresses, type StackAddress } from './addresses.ts';
import { type Route, toAddress } from './router.ts';
import { Tunnel } from './tunnel.ts';
import TUNNEL_END from './tunnel-end.cjs?raw';

/** The ways from the agent's container to its stack. Only the containers know all their names and ports. */
export class StackRoutes {
  readonly #image: string;
  /** Every service so far, so that each keeps its address. */
  readonly #services = new Set<string>();
  /** By network. */
  readonly #tunnels = new Map<string, Tunnel>();

  /** `image` has Node.js. */
  constructor(image: string) {
    this.#image = image;
  }

  /** The routes for the stack as it is now, by their address in the container. */
  async find(sandbox: Sandbox): Promise<{ routes: Map<string, Route>; hosts: AddressPlan['hosts'] }> {
    const containers = await inspectServiceContainers(engineOf(sandbox), sandbox.id, {});
    for (const { name } of sandbox.services) this.#services.add(name);
    const { addresses, hosts } = planAddresses(sandbox.ports, containers, [...this.#services]);
    const routes = addresses.map((to) => [to.address, this.#route(sandbox, to, containers)] as const);
    return { routes: new Map(routes), hosts };
  }

  close(): void {
    for (const tunnel of this.#tunnels.values()) tunnel.close();
  }

  #route(
    sandbox: Sandbox,
    { service, target, published }: StackAddress,
    containers: ContainerDetails[],
  ): Route {
    if (published) return toAddress(connectAddress(published), published.published);
    const engine = engineOf(sandbox);
    // An untrusted stack's router is on all its networks. A trusted stack has none, so it needs another container.
    const isClosed = isUntrusted(sandbox.id);
    const container = containers.find((one) => one.service === service);
    const network = isClosed ? '' : (container?.networks?.[0] ?? 'none');
    const command = isClosed
      ? nodeInContainer(engine, routerName(sandbox), TUNNEL_END)
      : nodeOnNetwork(engine, { image: this.#image, network, sandboxId: sandbox.id }, TUNNEL_END);
    const tunnel = this.#tunnels.get(network) ?? new Tunnel(command);
    this.#tunnels.set(network, tunnel);
    return tunnel.to(isClosed ? routedHost(service) : (container?.name ?? service), target);
  }
}
