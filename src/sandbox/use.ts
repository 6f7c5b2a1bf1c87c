// `use` forwards the project's real ports to a sandbox's own. No container changes, so nothing restarts, and a closed
// network stays closed.
import { text } from 'node:stream/consumers';
import { isDeepStrictEqual } from 'node:util';
import { listContainers } from '../docker/containers.ts';
import type { Forward } from '../system/egress/forward.ts';
import { explain, KtrdrError } from '../system/errors.ts';
import { workingFolder } from '../system/files.ts';
import { withLock } from '../system/lock.ts';
import { isPortFree } from '../system/network.ts';
import { notice, type Operation } from '../system/operation.ts';
import { start } from '../system/process.ts';
import { startTime } from '../system/process-tree.ts';
import { writeState } from '../system/state-file.ts';
import { containerHolding } from './ports/conflicts.ts';
import type { ForwarderConfig, ForwarderReport } from './ports/forwarder-program.ts';
// oxlint-disable-next-line import/default -- the bundler makes that export.
import PROGRAM from './ports/forwarder-program.ts?node';
import {
  type Forwarder,
  forwarderFile,
  forwarderOf,
  type RealPort,
  realPortNumbers,
  realPortsOf,
  releaseRealPorts,
} from './ports/real-ports.ts';
import { withSandbox } from './record/lock.ts';
import { allPorts, connectAddress, engineOf, portOwner, type Sandbox } from './record/sandbox.ts';
import { allRecords } from './record/store.ts';
import { isUntrusted } from './record/trust.ts';
import { prepareStack } from './stack/stack.ts';
import { sandboxStatus } from './status.ts';
import { assertApproved } from './trust/approval.ts';
import { sandboxesAt } from './worktree/checkouts.ts';

const LOCK = 'real-ports';
const FORMAT_VERSION = 1;

/** Gives the sandbox the project's real ports too, and takes them from any other sandbox of the project. */
export function useSandbox(given: Sandbox, operation: Operation = {}): Promise<RealPort[]> {
  return withSandbox(given, operation, async (current) => {
    await assertReachable(current, operation);
    // The record has the addresses that the files ask for, whether or not anyone has approved them.
    const { sandbox } = isUntrusted(current.id)
      ? await assertApproved(await prepareStack(current, operation), operation)
      : { sandbox: current };
    return takeRealPorts(sandbox, operation);
  });
}

/** Ends `use` in the repository at `cwd`, or outside one in all. Returns the sandboxes that had the ports. */
export async function stopUsing(options: Operation & { cwd?: string } = {}): Promise<Sandbox[]> {
  const sandboxes = await sandboxesAt(workingFolder(options.cwd), allRecords());
  return withLock(LOCK, options, () => sandboxes.filter(releaseRealPorts));
}

/** For a user in the main checkout, whose tools would otherwise reach a sandbox's data unawares. */
export async function warnOfUse(operation: Operation & { cwd?: string }): Promise<void> {
  for (const sandbox of await sandboxesAt(workingFolder(operation.cwd), allRecords())) {
    const numbers = realPortNumbers(sandbox);
    if (numbers.length === 0) continue;
    notice(operation, {
      code: 'real-ports-in-use',
      subject: sandbox.name,
      message: `The project's real ports (${numbers.join(', ')}) lead to sandbox ${sandbox.name}, so the main checkout's tools reach its data`,
      hint: 'End that with: ktrdr sandbox use --off',
    });
  }
}

/** Call it under the lock of a sandbox that has the real ports, when its own may have changed. */
export async function refreshRealPorts(sandbox: Sandbox, operation: Operation): Promise<void> {
  if (isDeepStrictEqual(forwardsOf(forwarderOf(sandbox)?.ports ?? []), forwardsOf(wantedPorts(sandbox))))
    return;
  try {
    await takeRealPorts(sandbox, operation);
  } catch (error) {
    releaseRealPorts(sandbox);
    const { message, hint } = explain(error);
    notice(operation, {
      code: 'real-ports-ended',
      subject: sandbox.name,
      message: `The sandbox no longer has the real ports: ${message}`,
      hint,
    });
  }
}

async function assertReachable(sandbox: Sandbox, operation: Operation): Promise<void> {
  const { name, remoteHost, programPorts = [] } = sandbox;
  if (remoteHost) {
    throw new KtrdrError('no-port', `The ports of ${name} are on ${remoteHost}, not on this machine`, {
      hint: "Forward them with 'ssh -L'.",
    });
  }
  const { services } = await sandboxStatus(sandbox, operation);
  if (programPorts.length > 0 || services.some(({ state }) => state === 'running')) return;
  throw new KtrdrError('service-not-running', `Sandbox ${name} is not running`, {
    hint: `Start it first: ktrdr up ${name}`,
  });
}

function wantedPorts(sandbox: Sandbox): RealPort[] {
  const isActive = (service: string) =>
    service === '' || sandbox.services.some(({ name }) => name === service);
  return allPorts(sandbox).flatMap(({ original, ...port }) =>
    original && original !== port.published && isActive(port.service) ? { ...port, original } : [],
  );
}

function takeRealPorts(sandbox: Sandbox, operation: Operation): Promise<RealPort[]> {
  return withLock(LOCK, operation, async () => {
    const ports = wantedPorts(sandbox);
    if (ports.length === 0) {
      throw new KtrdrError('no-port', `The stack of ${sandbox.name} has no fixed host port`, {
        hint: "Publish one in its Compose file, or list one under 'ports' in ktrdr.yaml.",
      });
    }
    // A refusal leaves the ports with the sandbox that has them.
    const siblings = allRecords().filter(({ commonDir }) => commonDir === sandbox.commonDir);
    const passedOn = siblings.flatMap(realPortNumbers);
    for (const port of ports)
      if (!passedOn.includes(port.original) && !(await isPortFree(port.original, port.protocol)))
        throw await portHeld(sandbox, port, operation);
    for (const sibling of siblings) releaseRealPorts(sibling);
    try {
      await startForwarder(sandbox, ports, operation);
    } catch (error) {
      releaseRealPorts(sandbox);
      throw error;
    }
    return realPortsOf(sandbox);
  });
}

async function startForwarder(sandbox: Sandbox, ports: RealPort[], operation: Operation): Promise<void> {
  const file = forwarderFile(sandbox);
  const config: ForwarderConfig = {
    title: `ktrdr use ${sandbox.id}`,
    forwards: forwardsOf(ports),
    file,
    folder: sandbox.path,
  };
  const child = start({ program: process.execPath, args: ['--eval', PROGRAM], env: {}, detached: true }, [
    'pipe',
    'pipe',
    'ignore',
  ]);
  child.unref();
  const { pid = 0 } = child;
  const forwarder: Forwarder = { pid, started: startTime(pid), ports, denied: [] };
  // It opens no port until it has its input, so it is on record by then.
  writeState(file, FORMAT_VERSION, forwarder);
  child.stdin?.end(JSON.stringify(config));
  const report = child.stdout && (await text(child.stdout));
  if (!report) throw new Error('The process that forwards the ports did not start');

  // Many machines have no IPv6.
  const failures = (JSON.parse(report) as ForwarderReport).filter(
    ({ address, code }) => address !== '::1' || code === 'EADDRINUSE',
  );
  const failed = (isDenied: boolean) =>
    ports.filter(({ original }) =>
      failures.some(({ from, code }) => from === original && (code === 'EACCES') === isDenied),
    );
  const [held] = failed(false);
  if (held) throw await portHeld(sandbox, held, operation);
  const denied = [...new Set(failed(true).map(({ original }) => original))];
  if (denied.length === 0) return;
  const message = `Only root may listen on port ${denied.join(', ')}, so that is not forwarded`;
  const hint = `On Linux, allow it with 'sudo sysctl net.ipv4.ip_unprivileged_port_start=${Math.min(...denied)}', and repeat the command.`;
  if (ports.every(({ original }) => denied.includes(original)))
    throw new KtrdrError('permission-denied', message, { hint });
  writeState(file, FORMAT_VERSION, { ...forwarder, denied });
  notice(operation, { code: 'real-port-denied', subject: sandbox.name, message, hint });
}

/** `localhost` may mean either loopback address, and one of them must not lead to the main checkout's server. */
function forwardsOf(ports: readonly RealPort[]): Forward[] {
  const forwards = ports.flatMap((port) => {
    const { protocol, original: from, published, address, service } = port;
    const isLoopback = address === '127.0.0.1' && protocol === 'tcp';
    const host = service === '' ? 'localhost' : connectAddress(port);
    return [address, ...(isLoopback ? ['::1'] : [])].map((on) => ({
      protocol,
      from,
      address: on,
      host,
      port: published,
    }));
  });
  // A program may have the same port as a service that can run in its place.
  return [
    ...new Map(forwards.map((route) => [`${route.protocol} ${route.address} ${route.from}`, route])).values(),
  ];
}

async function portHeld(sandbox: Sandbox, port: RealPort, operation: Operation): Promise<KtrdrError> {
  const subject = `port ${port.original} (${portOwner(port)})`;
  const user = allRecords().find(
    (other) => other.id !== sandbox.id && realPortNumbers(other).includes(port.original),
  );
  if (user) {
    const hint = `Run 'ktrdr sandbox use --off' in ${user.path}, then repeat the command.`;
    return new KtrdrError('port-held', `${subject} leads to ${user.id}`, { hint });
  }
  const containers = await listContainers(engineOf(sandbox), {}, operation).catch(() => []);
  const container = containerHolding(containers, port.original, port.protocol);
  const holder = container ? `container "${container.name}"` : 'another program';
  const command = container?.project ? ` ('docker compose -p ${container.project} stop' keeps its data)` : '';
  return new KtrdrError('port-held', `${subject} is held by ${holder}`, {
    hint: `Stop it${command}, then repeat the command.`,
  });
}
