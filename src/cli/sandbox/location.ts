// Where a sandbox is: its folder and its addresses.
import { relative } from 'node:path';
import { PRESET_PORTS, presetPorts } from '../../project/preset.ts';
import {
  hostOf,
  isWebPort,
  portOwner,
  type Sandbox,
  type SandboxPort,
  urlOf,
} from '../../sandbox/record/sandbox.ts';
import { workingFolder } from '../../system/files.ts';
import { shellWord } from '../../system/text.ts';
import type { Terminal } from '../terminal.ts';
import { currentSandbox } from './current.ts';

export async function pathCommand(terminal: Terminal): Promise<void> {
  const { path } = await currentSandbox(terminal);
  terminal.result({ path }, () => [path]);
}

export function cdCommand(path: string): string {
  return `cd ${shellWord(relative(workingFolder(), path) || '.')}`;
}

/** The folder, slot and URLs of a new or moved sandbox. */
export function locationLines(sandbox: Sandbox): string[] {
  return [`  Location: ${sandbox.path}`, `  Port slot: ${sandbox.slot}`, ...addressLines(sandbox)];
}

export function addressLines({ preset, slot, ports, programPorts = [], services }: Sandbox): string[] {
  const table = preset ? presetPorts(slot) : {};
  const labelled = PRESET_PORTS.filter(({ label, variable }) => label && variable in table);
  const others = ports.filter(
    ({ service, variable }) => !(variable in table) && services.some(({ name }) => name === service),
  );
  return [
    ...labelled.map(({ label, variable }) => `  ${label}: http://localhost:${table[variable]}`),
    ...[...others, ...programPorts].map((port) => `  ${portOwner(port)}: ${addressOf(port)}`),
  ];
}

/** A URL, unless a browser can't open the port. */
export function addressOf(port: SandboxPort): string {
  if (port.protocol !== 'tcp') return `${port.published}/${port.protocol}`;
  return isWebPort(port) ? urlOf(port) : `${hostOf(port)}:${port.published}`;
}
