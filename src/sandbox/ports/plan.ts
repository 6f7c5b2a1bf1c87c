import { PRESET_PORTS, portAt, presetPorts } from '../../project/preset.ts';
import { KtrdrError } from '../../system/errors.ts';
import type { SandboxPort } from '../record/sandbox.ts';
import type { HostPort } from './host-ports.ts';
import { deriveRules, nextFreePort } from './rules.ts';

export interface PortPlanInput {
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
