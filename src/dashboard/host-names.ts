import { hostOf, isWebPort, portOf, type Sandbox, type SandboxPort } from '../sandbox/record/sandbox.ts';
import type { PortLink } from './protocol.ts';

type Published = Pick<Sandbox, 'id' | 'ports'>;

const MAX_LABEL_LENGTH = 63;

/** `api.shop--tax` for the Host `api.shop--tax.localhost:7373`. Undefined for a host that isn't under `localhost`. */
export function proxiedName(host = ''): string | undefined {
  return /^([\w.-]+)\.localhost(?::\d+)?$/.exec(host.toLowerCase())?.[1];
}

/** The id is the last label: an id has no dots, though a service's name may. */
export function sandboxIdIn(name: string): string {
  return name.slice(name.lastIndexOf('.') + 1);
}

export function portNamed(sandbox: Published, name: string): SandboxPort | undefined {
  return sandbox.ports.find((port) => port.protocol === 'tcp' && nameOf(sandbox, port) === name);
}

export function linksOf(sandbox: Published, service: string): PortLink[] {
  const ports = sandbox.ports.filter((port) => port.service === service && port.protocol === 'tcp');
  return ports.map((port) => {
    const name = nameOf(sandbox, port);
    const isWeb = isWebPort(port);
    const resolves = name.split('.').every((label) => label !== '' && label.length <= MAX_LABEL_LENGTH);
    const proxyHost = isWeb && resolves ? `${name}.localhost` : undefined;
    return { address: `${hostOf(port)}:${port.published}`, proxyHost, isWeb };
  });
}

/** `SERVICE.ID` for a service's first port, and `TARGET.SERVICE.ID` for its others. */
function nameOf(sandbox: Published, port: SandboxPort): string {
  const prefix = portOf(sandbox, port.service)?.target === port.target ? '' : `${port.target}.`;
  return `${prefix}${port.service}.${sandbox.id}`.toLowerCase();
}
