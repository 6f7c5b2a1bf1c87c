// `localhost:5432` in a sandbox would reach the main checkout's database. These follow it to the sandbox's port.
import type { ComposeModel } from '../../docker/model.ts';
import { serviceNamed } from '../model.ts';
import type { SandboxPort } from '../sandbox.ts';
import type { Draft, Finding, Subject } from './draft.ts';
import { shiftAddresses } from './networks.ts';

const HOST_AND_PORT = /(?<![\w-])(localhost|127\.0\.0\.1|\[::1\]|host\.docker\.internal):(\d+)(?!\w)/g;

/** Each old host port with the sandbox's. */
export type PortMoves = ReadonlyMap<number, number>;

export function portMoves(ports: readonly SandboxPort[], previous: readonly SandboxPort[] = []): PortMoves {
  return new Map(
    ports.flatMap(({ variable, original, published }) => {
      const before = previous.find((port) => port.variable === variable)?.published;
      return [original, before].flatMap((from) =>
        from && from !== published ? [[from, published] as const] : [],
      );
    }),
  );
}

export function followLocalhost(subject: Subject, draft: Draft): void {
  const { model, sandbox } = subject;
  const moves = portMoves(sandbox.ports);
  for (const [name, { environment = {}, build }] of Object.entries(model.services)) {
    const ownPorts = portsInside(model, name);
    const follow = (
      path: string[],
      key: string,
      value: string | null,
      ambiguous: (port: number) => boolean,
    ) => {
      if (!value) return;
      const { text, findings } = followPorts(value, `${key} of ${name}`, moves, ambiguous);
      const followed = shiftAddresses(text, sandbox.subnets);
      draft.findings.push(...findings);
      if (followed !== value) draft.setInService(name, [...path, key], followed);
    };
    for (const [key, value] of Object.entries(environment))
      follow(['environment'], key, value, (port) => ownPorts.includes(port));
    for (const [key, value] of Object.entries(build?.args ?? {}))
      follow(['build', 'args'], key, value, () => false);
    followPortVariables(name, subject, draft);
  }
}

/** Rewrites the ports in one value. Findings name only `where` and the port, since the value may be a secret. */
export function followPorts(
  value: string,
  where: string,
  moves: PortMoves,
  ambiguous: (port: number) => boolean,
): { text: string; findings: Finding[] } {
  const findings: Finding[] = [];
  const text = value.replace(HOST_AND_PORT, (written, host: string, digits: string) => {
    const port = moves.get(Number(digits));
    if (port === undefined) return written;
    if (host !== 'host.docker.internal' && ambiguous(Number(digits))) {
      const message = `${where}: ${written} was left as it is, because it may mean the container's own port`;
      findings.push({
        kind: 'changed',
        message,
        hint: `If it means the host's port (${port} here), use that port's variable from .env.sandbox.`,
      });
      return written;
    }
    findings.push({ kind: 'changed', message: `${where}: ${written} is now ${host}:${port}` });
    return `${host}:${port}`;
  });
  return { text, findings };
}

/** The ports that `localhost` leads to inside a service: its own, and those of services that share its network. */
export function portsInside(model: ComposeModel, name: string): number[] {
  const networkOwner = (service: string) => {
    const other = /^(?:service|container):(.+)/.exec(model.services[service]?.network_mode ?? '')?.[1];
    return other ? (serviceNamed(model, other) ?? other) : service;
  };
  const neighbours = Object.entries(model.services).filter(
    ([other]) => networkOwner(other) === networkOwner(name),
  );
  return neighbours.flatMap(([, { ports = [], expose = [] }]) => [
    ...ports.map(({ target }) => Number(target)),
    ...expose.map((port) => Number.parseInt(port, 10)),
  ]);
}

function followPortVariables(name: string, { model, sandbox }: Subject, draft: Draft): void {
  const environment = model.services[name]?.environment ?? {};
  const values = Object.values(environment);
  for (const { service, variable, target, published, original } of sandbox.ports) {
    // With `${PORT}:${PORT}` the container's port moves too, but a tracked env_file still has the old number.
    if (service === name && target === published && environment[variable] === String(original)) {
      draft.setInService(name, ['environment', variable], String(published));
    }
    const asPair = environment[variable] === String(published) && values.includes(service);
    if (
      target !== published &&
      (asPair || values.some((value) => value?.includes(`${service}:${published}`)))
    ) {
      const message = `${name} seems to reach ${service} on ${variable}, the host's port (${published}), but ${service} listens on ${target}`;
      draft.note(
        'changed',
        message,
        `Give ${name} the number ${target} itself, or use another variable in 'ports'.`,
      );
    }
  }
}
