import { ANSWER_TIMEOUT_MS } from '../docker/api.ts';
import { listServiceContainers, type ServiceContainer } from '../docker/containers.ts';
import type { Engine } from '../docker/engine.ts';
import type { Health } from '../docker/inspect.ts';
import { currentBranch } from '../git/refs.ts';
import { explain } from '../system/errors.ts';
import type { Operation } from '../system/operation.ts';
import { servedHost } from '../system/worker.ts';
import { realPortNumbers } from './ports/real-ports.ts';
import { engineOf, mainPortOf, portOf, type Sandbox, type SandboxPort, urlOf } from './record/sandbox.ts';
import { isUntrusted } from './record/trust.ts';

export interface ServiceStatus {
  name: string;
  /** Docker's state; `completed` for a job that has exited with 0; `missing` with no container. */
  state: ServiceContainer['state'] | 'completed' | 'missing';
  health?: Health;
  exitCode?: number;
  container?: string;
  url?: string;
}

export interface SandboxStatus {
  id: string;
  name: string;
  project: string;
  /** Null for this machine. On a host, `path`, the ports and the URLs are that host's. */
  host: string | null;
  slot: number;
  path: string;
  /** Null for a detached HEAD. */
  branch: string | null;
  /** `running`, `stopped`, `partial (2/3)`, `no compose`, `unfinished`, `unknown` when Docker doesn't answer, or `unreachable` when its host doesn't. */
  status: string;
  /** False while its files may hold code that the user hasn't reviewed. */
  trusted: boolean;
  ports: SandboxPort[];
  /** The ports of programs on the host, from `ports` in the settings. */
  programPorts: SandboxPort[];
  /** The project's real ports that lead to it, through `use`. */
  realPorts: number[];
  /** The address to open in a browser. */
  url?: string;
  mainService?: string;
  services: ServiceStatus[];
  /** Why the status is `unknown` or `unreachable`. */
  problem?: string;
  /** What to do about the problem. */
  hint?: string;
}

/** The containers that an engine has, or why they can't be listed. */
export type ContainerListing = readonly ServiceContainer[] | { problem: string; hint: string };

export async function sandboxStatus(sandbox: Sandbox, operation: Operation = {}): Promise<SandboxStatus> {
  return describeSandbox(sandbox, await tryListContainers(engineOf(sandbox), sandbox.id, operation));
}

export async function tryListContainers(
  engine: Engine,
  project: string | undefined,
  { signal }: Operation,
): Promise<ContainerListing> {
  try {
    return await listServiceContainers(engine, project, { signal, timeoutMs: ANSWER_TIMEOUT_MS });
  } catch (error) {
    signal?.throwIfAborted();
    const { message, hint } = explain(error);
    return { problem: message, hint };
  }
}

export async function describeSandbox(sandbox: Sandbox, listing: ContainerListing): Promise<SandboxStatus> {
  const { id, name, project, slot, path, ports, mainService } = sandbox;
  const branch = (await currentBranch(sandbox)) ?? null;
  const main = mainPortOf(sandbox);
  const addresses = {
    programPorts: sandbox.programPorts ?? [],
    realPorts: realPortNumbers(sandbox),
    url: main && urlOf(main),
  };
  const details = {
    id,
    name,
    project,
    host: servedHost(),
    slot,
    path,
    branch,
    trusted: !isUntrusted(id),
    ports,
    mainService,
    ...addresses,
  };
  if ('problem' in listing) return { ...details, status: 'unknown', services: [], ...listing };
  const services = serviceStatuses(sandbox, listing);
  return { ...details, status: summarise(sandbox, services), services };
}

function serviceStatuses(sandbox: Sandbox, all: readonly ServiceContainer[]): ServiceStatus[] {
  const containers = all.filter(({ project }) => project === sandbox.id);
  const names = new Set([
    ...sandbox.services.map(({ name }) => name),
    ...containers.map(({ service }) => service),
  ]);
  return [...names].flatMap((name): ServiceStatus[] => {
    const port = portOf(sandbox, name);
    const url = port && urlOf(port);
    const mayBeJob = sandbox.services.find((service) => service.name === name)?.mayBeJob ?? true;
    const own = containers.filter(({ service }) => service === name);
    if (own.length === 0) return [{ name, state: 'missing', url }];
    return own.map(({ state, health, exitCode, name: container }) => {
      const completed = state === 'exited' && exitCode === 0 && mayBeJob;
      return { name, state: completed ? 'completed' : state, health, exitCode, container, url };
    });
  });
}

function summarise({ pending, composeFiles }: Sandbox, services: ServiceStatus[]): string {
  if (pending) return 'unfinished';
  const expected = services.filter(({ state }) => state !== 'completed').length;
  const running = services.filter(({ state }) => state === 'running').length;
  if (running === 0) return composeFiles.length === 0 ? 'no compose' : 'stopped';
  return running === expected ? 'running' : `partial (${running}/${expected})`;
}
