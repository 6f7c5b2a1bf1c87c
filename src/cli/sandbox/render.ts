import { PRESET_PORTS, presetPorts } from '../../project/preset.ts';
import { type Sandbox, urlOf } from '../../sandbox/record/sandbox.ts';
import { paint } from '../format.ts';

/** The folder, slot and URLs of a new or moved sandbox. */
export function locationLines(sandbox: Sandbox): string[] {
  return [`  Location: ${sandbox.path}`, `  Port slot: ${sandbox.slot}`, ...addressLines(sandbox)];
}

export function addressLines({ preset, slot, ports, services }: Sandbox): string[] {
  const table = preset ? presetPorts(slot) : {};
  const labelled = PRESET_PORTS.filter(({ label, variable }) => label && variable in table);
  const others = ports.filter(
    ({ service, variable }) => !(variable in table) && services.some(({ name }) => name === service),
  );
  return [
    ...labelled.map(({ label, variable }) => `  ${label}: http://localhost:${table[variable]}`),
    ...others.map(
      (port) =>
        `  ${port.service}: ${port.protocol === 'tcp' ? urlOf(port) : `${port.published}/${port.protocol}`}`,
    ),
  ];
}

export function paintStatus(status: string): string {
  if (/^(running|completed|healthy)/.test(status)) return paint('green', status);
  return paint(/^(stopped|partial|starting|created|missing|paused)/.test(status) ? 'yellow' : 'red', status);
}
