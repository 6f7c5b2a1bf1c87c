import { presetPorts } from '../../project/preset.ts';
import type { Settings } from '../../project/settings.ts';
import { KtrdrError } from '../../system/errors.ts';
import { allPorts, type Sandbox } from '../record/sandbox.ts';
import type { HostPort } from './host-ports.ts';
import { type PortPlan, planPorts } from './plan.ts';
import { reservedPorts } from './reserved.ts';

/** A slot by its number, or the first that is free. With `overflow`, that may be one past the project's limit. */
export type SlotChoice = number | 'any' | 'overflow';

interface SlotRequest {
  sandbox: Sandbox;
  hostPorts: readonly HostPort[];
  settings: Pick<Settings, 'slots' | 'bind'>;
  /** Every other sandbox on the machine. */
  others: readonly Sandbox[];
  isPortFree: (port: number, protocol: string) => Promise<boolean>;
}

type SlotPorts = Pick<Sandbox, 'slot' | 'ports'>;

/** The ports of a sandbox that stays in its slot. */
export async function keepSlot(request: SlotRequest): Promise<SlotPorts> {
  const { slot } = request.sandbox;
  return { slot, ports: (await planAround(request, slot)).ports };
}

/** A slot, and new numbers for all ports. */
export async function takeSlot(given: SlotRequest, choice: SlotChoice): Promise<SlotPorts> {
  const request = {
    ...given,
    hostPorts: given.hostPorts.map((port) => ({ ...port, current: undefined })),
  };
  let fallback: SlotPorts | undefined;
  for (const slot of openSlots(given.sandbox, given.others, given.settings.slots, choice)) {
    const { ports, displaced } = await planAround(request, slot);
    const busyInTable = await unavailableInTable(request, slot);
    const busy = [...busyInTable, ...displaced];
    if (busy.length === 0) return { slot, ports };
    if (typeof choice === 'number') throw slotBusy(slot, busy, given.others);
    // Projects with the same ports would use up each other's slots. So take other numbers, except for a preset.
    if (busyInTable.length === 0) fallback ??= { slot, ports };
  }
  if (!fallback) throw poolFull(given.settings.slots);
  return fallback;
}

/** The slots that `choice` allows and no sandbox of the project has. Throws when there is none. */
export function openSlots(
  sandbox: Sandbox,
  others: readonly Sandbox[],
  slots: number,
  choice: SlotChoice,
): number[] {
  const siblings = others.filter(({ commonDir }) => commonDir === sandbox.commonDir);
  if (typeof choice !== 'number') {
    const length = choice === 'overflow' ? slots + siblings.length : slots;
    const all = Array.from({ length }, (_, index) => index + 1);
    const open = all.filter((slot) => !siblings.some((sibling) => sibling.slot === slot));
    if (open.length === 0) throw poolFull(slots);
    return open;
  }
  if (!Number.isInteger(choice) || choice < 1 || choice > slots) {
    const hint = "Choose one of those, or raise 'slots' in ktrdr.yaml.";
    throw new KtrdrError('slot-invalid', `Slot must be 1-${slots}`, { hint });
  }
  const holder = siblings.find(({ slot }) => slot === choice);
  if (holder) throw slotTaken(choice, holder);
  return [choice];
}

/** Plans again until none of the new numbers turns out to be bound. */
async function planAround(
  { sandbox, hostPorts, settings, others, isPortFree }: SlotRequest,
  slot: number,
): Promise<PortPlan> {
  const unavailable = portsReservedBy(others);
  const known = new Set([...hostPorts.map(({ current }) => current), ...tableOf(sandbox, slot)]);
  for (;;) {
    const plan = planPorts({ hostPorts, slot, ...settings, preset: sandbox.preset, unavailable });
    const before = unavailable.size;
    for (const { published, protocol } of plan.ports.filter((port) => !known.has(port.published))) {
      if (!(await isPortFree(published, protocol))) unavailable.add(published);
    }
    if (unavailable.size === before) return plan;
  }
}

async function unavailableInTable(
  { sandbox, others, isPortFree }: SlotRequest,
  slot: number,
): Promise<number[]> {
  const reserved = new Set([...others.flatMap(reservedPorts), ...tableOf(sandbox, 0)]);
  const busy: number[] = [];
  for (const port of tableOf(sandbox, slot)) {
    if (reserved.has(port) || !(await isPortFree(port, 'tcp'))) busy.push(port);
    // Far beyond ten slots, the preset's own port ranges overlap.
    reserved.add(port);
  }
  return busy;
}

function tableOf({ preset }: Sandbox, slot: number): number[] {
  return preset ? Object.values(presetPorts(slot)) : [];
}

/** Other sandboxes' ports, and those of their main checkouts, which may be stopped just now. */
function portsReservedBy(others: readonly Sandbox[]): Set<number> {
  return new Set(
    others.flatMap((other) => [
      ...reservedPorts(other),
      ...allPorts(other).flatMap(({ original }) => original ?? []),
    ]),
  );
}

const ANOTHER_SLOT = 'Use a different slot, or leave out --slot to get the next free one.';

function slotTaken(slot: number, holder: Sandbox): KtrdrError {
  return new KtrdrError('slot-taken', `Slot ${slot} already in use by ${holder.id}`, { hint: ANOTHER_SLOT });
}

function slotBusy(slot: number, ports: number[], others: readonly Sandbox[]): KtrdrError {
  const holder = others.find((other) => reservedPorts(other).some((port) => ports.includes(port)));
  if (holder) return slotTaken(slot, holder);
  return new KtrdrError('slot-busy', `Ports in use: ${ports.join(', ')}`, { hint: ANOTHER_SLOT });
}

function poolFull(slots: number): KtrdrError {
  return new KtrdrError('pool-full', `All ${slots} sandbox slots are in use`, {
    hint: "Destroy one ('ktrdr sandbox list' shows them), or raise 'slots' in ktrdr.yaml.",
  });
}
