// The addresses at which the agent's container reaches its stack: the sandbox's ports, and the project's own.
import type { ContainerDetails } from '../../docker/inspect.ts';
import type { SandboxPort } from '../../sandbox/record/sandbox.ts';

export const LOCALHOST = '127.0.0.1';

export type Service = Pick<ContainerDetails, 'service' | 'aliases' | 'exposedPorts'>;

/** An address inside the container, and the port of a service that it leads to. */
export interface StackAddress {
  /** `ip:port` */
  address: string;
  service: string;
  target: number;
  /** Absent for a port that is only exposed. */
  published?: SandboxPort;
}

export interface AddressPlan {
  addresses: StackAddress[];
  /** The IP address of each name that a service has. */
  hosts: Map<string, string>;
}

const HOST_NAME = /^(?!localhost$|host\.docker\.internal$)\w[\w.-]*$/;

/** Each service gets a loopback address, as two may use the same port. Its place in `order` decides which. */
export function planAddresses(
  ports: readonly SandboxPort[],
  containers: readonly Service[],
  order: readonly string[],
): AddressPlan {
  const tcp = ports.filter(({ protocol }) => protocol === 'tcp');
  const at = (ip: string, port: number, published: SandboxPort): StackAddress => ({
    address: `${ip}:${port}`,
    service: published.service,
    target: published.target,
    published,
  });
  // The first entry for an address counts, so a sandbox's port wins over another service's original one.
  const all = [
    ...tcp.map((port) => at(LOCALHOST, port.published, port)),
    ...tcp.flatMap((port) => (port.original ? at(LOCALHOST, port.original, port) : [])),
  ];
  const hosts = new Map<string, string>();
  for (const [index, service] of order.entries()) {
    const ip = `127.1.${Math.floor(index / 250)}.${(index % 250) + 1}`;
    const own = containers.filter((container) => container.service === service);
    const names = [service, ...own.flatMap(({ aliases = [] }) => aliases)];
    for (const name of names.filter(
      (one) => HOST_NAME.test(one) && (one === service || !order.includes(one)),
    ))
      hosts.set(name, ip);
    all.push(
      ...tcp.filter((port) => port.service === service).map((port) => at(ip, port.target, port)),
      ...own
        .flatMap(({ exposedPorts }) => exposedPorts)
        .map((target) => ({ address: `${ip}:${target}`, service, target })),
    );
  }
  const byAddress = new Map(all.toReversed().map((entry) => [entry.address, entry]));
  return { addresses: [...byAddress.values()].reverse(), hosts };
}

export function hostsFile(hosts: AddressPlan['hosts']): string {
  const services = [...hosts].map(([name, ip]) => `${ip} ${name}\n`).join('');
  return `${LOCALHOST} localhost host.docker.internal\n::1 localhost\n${services}`;
}
