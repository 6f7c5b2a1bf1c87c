import type { RawModel, RawPort, RawService } from '../../docker/compose.ts';
import { type ComposeModel, type ComposePort, type ComposeService, replicasOf } from '../../docker/model.ts';
import { isSettable } from '../../system/dotenv.ts';

/** A container port that the user's file publishes. */
export interface PortRequest {
  service: string;
  target: number;
  protocol: string;
  /** The host port as Compose resolves it. Absent for a random one. */
  wanted?: number;
  /** The variable that the file takes the host port from. */
  hostVariable?: string;
  /** The same, if the sandbox may set it. */
  variable?: string;
  /** Whether that variable sets the container's port as well. */
  bothSides?: boolean;
  /** The host address, if the file names one. */
  address?: string;
}

/** In the order of each service's `ports`. `root` is the checkout's folder. */
export function portRequests(model: ComposeModel, raw: RawModel['services'], root?: string): PortRequest[] {
  return Object.entries(model.services).flatMap(([service, definition]) => {
    const ports = takesFixedPorts(definition) ? (definition.ports ?? []) : [];
    const variables = matchVariables(ports, (raw[service]?.ports ?? []).map(splitPort));
    return ports.map((port) => ({
      service,
      target: Number(port.target),
      protocol: port.protocol ?? 'tcp',
      wanted: Number.parseInt(port.published ?? '', 10) || undefined,
      hostVariable: variables.get(port)?.variable,
      ...usableVariable(variables.get(port), definition, root, raw[service]),
      address: port.host_ip,
    }));
  });
}

/** How many `ports` entries take their host port from the variable. */
export function countHostUses(variable: string, raw: RawModel['services']): number {
  const entries = Object.values(raw).flatMap(({ ports = [] }) => ports.map(splitPort));
  return entries.filter(({ host }) => wholeVariable(host) === variable).length;
}

/** `${DB_PORT}:${DB_PORT}` moves the container's port too, so set the variable only if the service receives it. */
function usableVariable(
  use: VariableUse | undefined,
  resolved: ComposeService,
  root: string | undefined,
  { environment, command, entrypoint }: RawService = {},
): VariableUse | undefined {
  if (!use?.bothSides) return use;
  const told = JSON.stringify([Object.keys(resolved.environment ?? {}), environment, command, entrypoint]);
  // A dev server runs from the mounted source, and reads the variable from the `.env` there.
  const mountsSource = resolved.volumes?.some(({ type, source }) => type === 'bind' && source === root);
  return mountsSource || told.split(/\W+/).includes(use.variable) ? use : undefined;
}

/** Replicas can't share one host port, and the host's network has no ports to publish. */
function takesFixedPorts(service: ComposeService): boolean {
  return replicasOf(service) <= 1 && service.network_mode !== 'host';
}

interface VariableUse {
  variable: string;
  bothSides?: boolean;
}

interface PortEntry {
  host: string;
  target: string;
  protocol?: string;
}

/** Splits `[address:][host:]target[/protocol]` at the colons that aren't inside `${...}`. */
function splitPort(port: RawPort): PortEntry {
  if (typeof port === 'object') return { host: String(port.published ?? ''), target: String(port.target) };
  const parts = [''];
  let depth = 0;
  for (const character of String(port)) {
    depth += Number(character === '{') - Number(character === '}');
    if (character === ':' && depth === 0) parts.push('');
    else parts[parts.length - 1] += character;
  }
  const [target = '', protocol = 'tcp'] = (parts.at(-1) ?? '').split('/');
  return { host: parts.at(-2) ?? '', target, protocol };
}

/**
 * Pairs resolved ports with the entries that they came from. Ranges and merging make positions useless, so the
 * most definite entries choose first: literal ones, then those with a literal target, then the rest in order.
 */
function matchVariables(ports: ComposePort[], written: PortEntry[]): Map<ComposePort, VariableUse> {
  const vagueness = ({ host, target }: PortEntry) =>
    Number(!isLiteral(host)) + 2 * Number(!isLiteral(target));
  const unclaimed = new Set(ports);
  const variables = new Map<ComposePort, VariableUse>();
  for (const { host, target, protocol } of written.toSorted((a, b) => vagueness(a) - vagueness(b))) {
    const fitting = [...unclaimed].filter(
      (port) =>
        covers(target, port.target) &&
        covers(host, port.published) &&
        (!protocol || protocol === (port.protocol ?? 'tcp')),
    );
    const isRange = /\d\}?-[\d$]/.test(target);
    const variable = isRange ? undefined : wholeVariable(host);
    for (const port of isRange ? fitting : fitting.slice(0, 1)) {
      unclaimed.delete(port);
      if (variable)
        variables.set(port, { variable, bothSides: wholeVariable(target) === variable || undefined });
    }
  }
  return variables;
}

function isLiteral(text: string): boolean {
  return !text.includes('$');
}

/** Whether a written port or range can have resolved to `value`. No port at all counts as 0 on both sides. */
function covers(text: string, value: string | number = 0): boolean {
  const [first = 0, last = first] = text.split('-').map(Number);
  const port = Number.parseInt(String(value), 10) || 0;
  return !isLiteral(text) || (port >= first && port <= last);
}

/** The variable in `$PORT` or `${PORT:-80}`. In `80${N}` the variable isn't the port, so it is left alone. */
function wholeVariable(text: string): string | undefined {
  const [, bare, braced] = /^\$(?:(\w+)|\{(\w+)(?::?[-?](?:[^{}]|\{[^{}]*\})*)?\})$/.exec(text) ?? [];
  const name = bare ?? braced;
  return name && isSettable(name) ? name : undefined;
}
