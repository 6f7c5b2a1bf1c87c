import { portAt } from '../../project/port-rule.ts';
import { PRESET_PORTS } from '../../project/preset.ts';
import type { SandboxPort } from '../sandbox.ts';

/** The preset's whole table, for a sandbox whose Compose file hasn't been read. */
export function presetStandIns(slot: number, address: string): SandboxPort[] {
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
