import { activeServices, type ComposeModel, mayBeJob } from '../../docker/model.ts';
import { PRESET_MAIN_SERVICE } from '../../project/preset.ts';
import type { Settings } from '../../project/settings.ts';
import { isPortFree, localRanges } from '../../system/network.ts';
import type { Operation } from '../../system/operation.ts';
import { imageOf } from '../overlay/images.ts';
import { withMemberPorts } from '../overlay/replica-set.ts';
import { planSubnets } from '../overlay/subnets.ts';
import { keepSlot, type SlotChoice, takeSlot } from '../ports/allocate.ts';
import { type HostPort, hostPorts } from '../ports/host-ports.ts';
import { splitPorts, withProgramPorts } from '../ports/programs.ts';
import { presetPortList, recoveredPorts } from '../ports/reserved.ts';
import { entryOf, othersIn, updateRegistry } from '../record/registry.ts';
import type { Sandbox } from '../record/sandbox.ts';
import { saveRecord } from '../record/store.ts';
import { isUntrusted } from '../record/trust.ts';
import type { ResolvedCompose } from './resolve.ts';
import { withVariables } from './variables.ts';

export interface Allocation {
  settings: Settings;
  /** Absent under the preset while the Compose files can't be read. */
  source?: ResolvedCompose;
  /** Moves the sandbox, or gives it its first slot. */
  newSlot?: SlotChoice;
}

/** Allocates the sandbox's slot, ports and subnets, and records them under the registry's lock. */
export function reserve(sandbox: Sandbox, allocation: Allocation, operation: Operation): Promise<Sandbox> {
  return updateRegistry(operation, async (instances) => {
    const planned = saveRecord(await planStack(sandbox, allocation, othersIn(instances, sandbox)));
    instances[planned.id] = entryOf(planned);
    return planned;
  });
}

/** Allocates a subnet outside `avoid` for each of the sandbox's networks that has none. */
export function reserveSubnets(
  sandbox: Sandbox,
  model: ComposeModel,
  avoid: string[],
  operation: Operation,
): Promise<Sandbox> {
  return updateRegistry(operation, (instances) => {
    const taken = () => [...avoid, ...rangesInUse(othersIn(instances, sandbox))];
    return saveRecord({ ...sandbox, subnets: planSubnets(sandbox, model, taken, isUntrusted(sandbox.id)) });
  });
}

/** Plans a sandbox's slot, ports, subnets, services and variables around `others`. Records nothing. */
export async function planStack(
  sandbox: Sandbox,
  allocation: Allocation,
  others: readonly Sandbox[],
): Promise<Sandbox> {
  const { settings, source, newSlot } = allocation;
  const wanted = withProgramPorts(portsWanted(sandbox, allocation), settings.ports, sandbox.programPorts);
  const request = { sandbox, hostPorts: wanted, settings, others, isPortFree };
  const { slot, ports: planned } = await (newSlot === undefined
    ? keepSlot(request)
    : takeSlot(request, newSlot));
  const { ports, programPorts } = splitPorts(planned, settings.ports);
  const stack = source
    ? {
        ports: withMemberPorts(ports, source.model),
        subnets: planSubnets(sandbox, source.model, () => rangesInUse(others), isUntrusted(sandbox.id)),
        ...servicesOf(sandbox, source.model, settings),
      }
    : { ports: presetPortList(slot, settings.bind), mainService: PRESET_MAIN_SERVICE };
  return withVariables({ ...sandbox, slot, programPorts, ...stack }, settings);
}

function portsWanted(sandbox: Sandbox, { source, settings }: Allocation): HostPort[] {
  if (!source) return [];
  const recovered = recoveredPorts(sandbox);
  // A name that we made up for a service's port gives way to a program that reads it.
  const declared = Object.keys(settings.ports).filter(
    (name) => !source.requests.some(({ variable }) => variable === name),
  );
  const previous = sandbox.ports.filter(({ variable }) => !declared.includes(variable));
  const context = {
    previous,
    usedNames: new Set([...source.usedNames, ...declared]),
    preset: sandbox.preset,
  };
  return hostPorts(source.requests, context).map((port) => ({
    ...port,
    current: recovered[port.variable] ?? port.current,
  }));
}

function servicesOf(
  sandbox: Sandbox,
  model: ComposeModel,
  { shell, inherited }: Settings,
): Pick<Sandbox, 'services' | 'mainService'> {
  const names = activeServices(model, sandbox.profiles);
  return {
    services: names.map((name) => ({
      name,
      mayBeJob: mayBeJob(model, name),
      image: imageOf(name, { model, sandbox }),
    })),
    mainService: shell && (!inherited || names.includes(shell)) ? shell : mainServiceOf(model, names),
  };
}

function rangesInUse(others: readonly Sandbox[]): string[] {
  const subnets = others.flatMap((other) => other.subnets);
  return [...localRanges(), ...subnets.flatMap(({ cidr, original }) => [cidr, original ?? cidr])];
}

function mainServiceOf({ services }: ComposeModel, active: string[]): string | undefined {
  const withPorts = active.filter((name) => services[name]?.ports?.length);
  const built = withPorts.find((name) => services[name]?.build);
  return active.find((name) => name === PRESET_MAIN_SERVICE) ?? built ?? withPorts[0] ?? active[0];
}
