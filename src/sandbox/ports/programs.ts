// The ports of programs that run on the host. They are planned together with the services' ports.
import type { Settings } from '../../project/settings.ts';
import type { SandboxPort } from '../record/sandbox.ts';
import type { HostPort } from './host-ports.ts';

type Declared = Settings['ports'];

/** Adds the programs' ports to the services'. One with a service's number or variable runs in its place, and shares its port. */
export function withProgramPorts(
  services: readonly HostPort[],
  declared: Declared,
  previous: readonly SandboxPort[] = [],
): HostPort[] {
  const all = [...services];
  for (const [variable, original] of Object.entries(declared)) {
    if (portFor(all, variable, original)) continue;
    const current = previous.find(
      (port) => port.variable === variable && port.original === original,
    )?.published;
    const request = { service: '', target: original, protocol: 'tcp', bothSides: true };
    const isFree = !all.some((port) => port.current === current);
    all.push({ requests: [request], variable, original, current: isFree ? current : undefined });
  }
  return all;
}

/** Splits the planned ports into the services' and the programs'. */
export function splitPorts(
  planned: readonly SandboxPort[],
  declared: Declared,
): { ports: SandboxPort[]; programPorts?: SandboxPort[] } {
  const programPorts = Object.entries(declared).flatMap(([variable, original]) => {
    const port = portFor(planned, variable, original);
    return port
      ? { ...port, service: '', target: port.published, protocol: 'tcp', variable, original, bothSides: true }
      : [];
  });
  const ports = planned.filter(({ service }) => service !== '');
  return { ports, programPorts: programPorts.length > 0 ? programPorts : undefined };
}

function portFor<Port extends Pick<HostPort, 'variable' | 'original'>>(
  ports: readonly Port[],
  variable: string,
  original: number,
): Port | undefined {
  return ports.find((port) => port.variable === variable) ?? ports.find((port) => port.original === original);
}
