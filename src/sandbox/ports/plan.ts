import { type PortRule, PRESET_PORTS, portAt, presetPorts } from '../../project/preset.ts';
import { KtrdrError } from '../../system/errors.ts';
import type { SandboxPort } from '../record/sandbox.ts';
import type { HostPort } from './host-ports.ts';

interface PortPlanInput {
  hostPorts: readonly HostPort[];
  slot: number;
  slots: number;
  preset: boolean;
  bind: string;
  /** Ports that are reserved for another sandbox, or bound. */
  unavailable: ReadonlySet<number>;
}

export interface PortPlan {
  ports: SandboxPort[];
  /** Unavailable ports that the slot's rules asked for. `ports` has other numbers in their place. */
  displaced: number[];
}

/** Assigns port numbers. An existing port keeps its number; a new one follows its rule, or else takes a free one. */
export function planPorts({ hostPorts, slot, slots, preset, bind, unavailable }: PortPlanInput): PortPlan {
  const table = preset ? presetPorts(slot) : {};
  const originals = hostPorts.flatMap(({ original }) => original ?? []);
  const derived = hostPorts.filter(({ variable }) => !(variable in table));
  const bases = derived.map(({ original, requests }) => original ?? requests[0].target);
  const rules = deriveRules(bases, Math.max(slots, slot), [
    ...originals,
    ...(preset ? wholeTable(slots) : []),
  ]);

  const taken = new Set([
    ...originals,
    ...Object.values(table),
    ...hostPorts.flatMap(({ current }) => current ?? []),
  ]);
  const displaced: number[] = [];
  const numberFor = (hostPort: HostPort): number => {
    const rule = rules[derived.indexOf(hostPort)];
    const wanted = rule ? portAt(rule, slot) : 0;
    const port = nextFreePort(wanted, (candidate) => !taken.has(candidate) && !unavailable.has(candidate));
    if (port === undefined)
      throw new KtrdrError('no-free-port', 'No port is free', { hint: 'Destroy a sandbox.' });
    if (unavailable.has(wanted)) displaced.push(wanted);
    taken.add(port);
    return port;
  };

  const ports = hostPorts.flatMap((hostPort) => {
    const { variable, original, current, requests } = hostPort;
    const published = current ?? table[variable] ?? numberFor(hostPort);
    return requests.map(({ service, target, protocol, bothSides, address = bind }) => ({
      service,
      target: bothSides ? published : target,
      published,
      protocol,
      variable,
      original,
      bothSides,
      address,
    }));
  });
  return { ports, displaced };
}

function wholeTable(slots: number): number[] {
  return PRESET_PORTS.flatMap((rule) => Array.from({ length: slots + 1 }, (_, slot) => portAt(rule, slot)));
}

const LOWEST = 1024;
const HIGHEST = 65535;
/** Ports that fit nowhere near their own number start here, below the range that systems hand out at random. */
const SPARE = 20000;

// The unprivileged "bad ports" of the Fetch standard, which browsers and Node refuse to connect to.
const REFUSED = new Set([
  1719, 1720, 1723, 2049, 3659, 4045, 4190, 5060, 5061, 6000, 6566, 6665, 6666, 6667, 6668, 6669, 6679, 6697,
  10080,
]);

export function isUsablePort(port: number): boolean {
  return port >= LOWEST && port <= HIGHEST && !REFUSED.has(port);
}

/**
 * A rule for each base, such that no two of them, in any slot, give the same port or one in `reserved`.
 * The rule is base + slot where that fits, so that people can guess a port; 80 counts as 8080.
 */
function deriveRules(bases: readonly number[], slots: number, reserved: Iterable<number>): PortRule[] {
  const taken = new Set(reserved);
  const portsOf = (rule: PortRule) => Array.from({ length: slots }, (_, index) => portAt(rule, index + 1));
  const fits = (rule: PortRule) => portsOf(rule).every((port) => isUsablePort(port) && !taken.has(port));
  let spare = SPARE;

  return bases.map((base) => {
    const start = base < LOWEST ? base + 8000 : base;
    let rule = [1, 10, 100].map((step) => ({ base, first: start + step, step })).find(fits);
    for (; !rule; spare += slots) {
      const candidate = { base, first: spare + 1, step: 1 };
      // Past the last port nothing fits. The plan then takes any free port instead.
      if (fits(candidate) || spare > HIGHEST) rule = candidate;
    }
    for (const port of portsOf(rule)) taken.add(port);
    return rule;
  });
}

/** The first port from `start` on that `isFree` accepts, wrapping around after 65535. */
function nextFreePort(start: number, isFree: (port: number) => boolean): number | undefined {
  for (let offset = 0; offset <= HIGHEST; offset++) {
    const port = (start + offset) % (HIGHEST + 1);
    if (isUsablePort(port) && isFree(port)) return port;
  }
  return undefined;
}
