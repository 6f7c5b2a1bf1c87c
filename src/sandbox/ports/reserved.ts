import { PRESET_PORTS, portAt, presetPorts } from '../../project/preset.ts';
import { allPorts, type Sandbox, type SandboxPort } from '../record/sandbox.ts';

/** The ports reserved for this sandbox. A recovered sandbox knows some of them only as variables. */
export function reservedPorts(sandbox: Sandbox): number[] {
  return [
    ...allPorts(sandbox).map(({ published }) => published),
    ...Object.values(sandbox.preset ? presetPorts(sandbox.slot) : {}),
    ...Object.values(recoveredPorts(sandbox)),
  ];
}

/** The ports in the `.env.sandbox` of a sandbox whose record was made from that file, until its next `up`. */
export function recoveredPorts({ variables, addedVariables }: Sandbox): Record<string, number> {
  if (!addedVariables.includes('INSTANCE_ID')) return {};
  const ports = Object.entries(variables).filter(
    ([name, value]) => name.includes('PORT') && /^\d+$/.test(value),
  );
  return Object.fromEntries(ports.map(([name, value]) => [name, Number(value)]));
}

export function clashes(a: Sandbox, b: Sandbox): boolean {
  const theirs = new Set(reservedPorts(b));
  return (
    (a.commonDir === b.commonDir && a.slot === b.slot) || reservedPorts(a).some((port) => theirs.has(port))
  );
}

/** The preset's whole table, for a sandbox whose Compose file hasn't been read. */
export function presetPortList(slot: number, address: string): SandboxPort[] {
  return PRESET_PORTS.map((rule) => ({
    service: rule.service,
    target: rule.base,
    published: portAt(rule, slot),
    protocol: 'tcp',
    variable: rule.variable,
    original: rule.base,
    address,
  }));
}
