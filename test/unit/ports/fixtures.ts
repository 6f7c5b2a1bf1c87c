import { keepSlot, type SlotChoice, takeSlot } from '../../../src/sandbox/ports/allocate.ts';
import { hostPorts } from '../../../src/sandbox/ports/host-ports.ts';
import type { PortRequest } from '../../../src/sandbox/ports/requests.ts';
import { blankSandbox, type Sandbox } from '../../../src/sandbox/record/sandbox.ts';

export function sandboxOf(project: string, name = 'a', overrides: Partial<Sandbox> = {}): Sandbox {
  const id = `${project}--${name}`;
  const commonDir = `/code/${project}/.git`;
  const places = {
    path: `/code/${id}`,
    mainPath: `/code/${project}`,
    commonDir,
    gitDir: `${commonDir}/worktrees/${id}`,
  };
  return {
    ...blankSandbox({ id, name, project, ...places, origin: 'created' }),
    ...overrides,
  };
}

export function request(
  service: string,
  wanted: number | undefined,
  more: Partial<PortRequest> = {},
): PortRequest {
  return { service, wanted, target: 80, protocol: 'tcp', ...more };
}

interface Machine {
  others?: Sandbox[];
  bound?: number[];
  slots?: number;
  /** Default: the sandbox's own, or else any. */
  slot?: SlotChoice;
  usedNames?: string[];
}

/** The sandbox with ports for these requests, as `create` or a later `up` would give them. */
export async function allocated(
  sandbox: Sandbox,
  requests: PortRequest[],
  machine: Machine = {},
): Promise<Sandbox> {
  const { others = [], bound = [], slots = 10, slot = sandbox.slot ? undefined : 'any', usedNames } = machine;
  const allocation = {
    sandbox,
    others,
    hostPorts: hostPorts(requests, {
      previous: sandbox.ports,
      usedNames: new Set(usedNames),
      preset: sandbox.preset,
    }),
    settings: { slots, bind: '127.0.0.1' },
    isPortFree: async (port: number) => !bound.includes(port),
  };
  return { ...sandbox, ...(await (slot === undefined ? keepSlot(allocation) : takeSlot(allocation, slot))) };
}

export function numbers({ ports }: Sandbox): Record<string, number> {
  return Object.fromEntries(ports.map(({ variable, published }) => [variable, published]));
}
