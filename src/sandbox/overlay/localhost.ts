// `localhost:5432` in a sandbox would reach the main checkout's database, so it is rewritten to the sandbox's port.

import { serviceNamed } from '../../docker/model.ts';
import type { SandboxPort } from '../record/sandbox.ts';
import type { Draft, Finding, OverlayInput, Rewrite } from './draft.ts';

const FROM_CONTAINER = 'host.docker.internal';
const HOST_AND_PORT = /(?<![\w-])(localhost|127\.0\.0\.1|\[::1\]|host\.docker\.internal):(\d+)(?!\w)/g;

/** The sandbox's ports, by the host port that each replaces. */
export type PortMoves = ReadonlyMap<number, SandboxPort>;

export function rewriteLocalhost(input: OverlayInput, draft: Draft): Rewrite {
  const moves = portMoves(input.sandbox.ports);
  return (value, { service, section, where }) => {
    // In a health check, localhost can only be the container.
    if (section === 'healthcheck') return value;
    const ambiguous = (port: number) => section !== 'build' && portsInside(input, service).includes(port);
    const { text, findings } = rewritePorts(value, where, moves, ambiguous);
    draft.findings.push(...findings);
    return text;
  };
}

export function portMoves(ports: readonly SandboxPort[], previous: readonly SandboxPort[] = []): PortMoves {
  const before = new Map(previous.map(({ variable, published }) => [variable, published]));
  const moves = new Map<number, SandboxPort>();
  for (const port of ports) {
    for (const from of [port.original, before.get(port.variable)]) if (from) moves.set(from, port);
  }
  // A branch may add a port whose number the sandbox already uses. Text with that number was rewritten before.
  for (const { published } of ports) moves.delete(published);
  return moves;
}

/** Rewrites the ports in one value. Findings name only `where` and the port, since the value may be a secret. */
export function rewritePorts(
  value: string,
  where: string,
  moves: PortMoves,
  ambiguous: (port: number) => boolean,
): { text: string; findings: Finding[] } {
  const findings: Finding[] = [];
  const note = (code: string, message: string, hint?: string) =>
    findings.push({ kind: 'changed', code, subject: where, message: `${where}: ${message}`, hint });

  const text = value.replace(HOST_AND_PORT, (written, host: string, digits: string) => {
    const port = moves.get(Number(digits));
    if (!port) return written;
    if (host !== FROM_CONTAINER && ambiguous(Number(digits))) {
      note(
        'address-unclear',
        `${written} was left as it is, because it may mean the container's own port`,
        `If it means the host's port (${port.published} here), write \${${port.variable}:-${digits}} for the number.`,
      );
      return written;
    }
    const unreachable = host === FROM_CONTAINER && port.address === '127.0.0.1';
    const hint =
      "On Linux, a container can't reach 127.0.0.1 of the host. Use the service's name, or set 'bind' in ktrdr.yaml.";
    note('address-rewritten', `${written} is now ${host}:${port.published}`, unreachable ? hint : undefined);
    return `${host}:${port.published}`;
  });
  return { text, findings };
}

/** The ports that `localhost` leads to inside a service: its own, and those of services that share its network. */
export function portsInside(
  { model, sandbox }: Pick<OverlayInput, 'model' | 'sandbox'>,
  name: string,
): number[] {
  const networkOwner = (service: string) => {
    const other = /^(?:service|container):(.+)/.exec(model.services[service]?.network_mode ?? '')?.[1];
    return other ? (serviceNamed(model, other) ?? other) : service;
  };
  return Object.entries(model.services)
    .filter(([other]) => networkOwner(other) === networkOwner(name))
    .flatMap(([other, { ports = [], expose = [], healthcheck }]) => {
      // The model may be from before `${PORT}:${PORT}` had its new value.
      const fixed = sandbox.ports.filter(({ service }) => service === other);
      const probed = [...(healthcheck?.test ?? []).join(' ').matchAll(HOST_AND_PORT)];
      return [
        ...(fixed.length > 0 ? fixed : ports).map(({ target }) => Number(target)),
        ...expose.map((port) => Number.parseInt(port, 10)),
        ...probed.map(([, , port]) => Number(port)),
      ];
    });
}
