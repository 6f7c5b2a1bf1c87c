// Closing and opening a sandbox's network, and the router container of a closed one.
import { isRootlessPodman } from '../../docker/capabilities.ts';
import { listContainers, startContainer, stopContainers } from '../../docker/containers.ts';
import { type ContainerDetails, inspectContainers } from '../../docker/inspect.ts';
import { COMPOSE_PROJECT, ROUTER_SERVICE } from '../../docker/labels.ts';
import { readLog } from '../../docker/logs.ts';
import { disconnectNetwork } from '../../docker/networks.ts';
import { listResources, removeResources } from '../../docker/resources.ts';
import type { RouterEvent } from '../../system/egress/router-program.ts';
import { bestEffort, KtrdrError } from '../../system/errors.ts';
import { type Notice, notice, type Operation } from '../../system/operation.ts';
import { routerName } from '../overlay/closed-network.ts';
import { isOfClosedStack, ownNetworks } from '../overlay/network-plan.ts';
import { engineOf, isOwnName, type Sandbox } from '../record/sandbox.ts';
import { saveRecord } from '../record/store.ts';
import { isUntrusted, readTrust } from '../record/trust.ts';
import { type Stack, sharingOf, writeOverlay } from '../stack/stack.ts';

/** The overlay is written without an engine, but a closed network's options depend on which one it is. */
export async function fitClosedNetwork(stack: Stack, operation: Operation): Promise<Sandbox> {
  const { sandbox } = stack;
  if (!isUntrusted(sandbox.id)) return sandbox;
  const onRootlessPodman = await isRootlessPodman(engineOf(sandbox), operation);
  if (onRootlessPodman === Boolean(sandbox.onRootlessPodman)) return sandbox;
  const fitted = saveRecord({ ...sandbox, onRootlessPodman });
  writeOverlay({ ...stack, sandbox: fitted });
  return fitted;
}

/** A network can't be closed or opened, only replaced. Its containers stop first, one-off ones too, and Compose recreates them. */
export async function removeOutdatedNetworks(stack: Stack, operation: Operation): Promise<void> {
  const { sandbox } = stack;
  const engine = engineOf(sandbox);
  const { trusted, outdated } = readTrust(sandbox.id);
  const wanted = Object.values(ownNetworks(sharingOf(stack))).map(({ name }) => name);
  const existing = await listResources(engine, 'network', { [COMPOSE_PROJECT]: sandbox.id }, operation);
  const stale = existing.filter(
    (name) => isOwnName(name, sandbox) && !wanted.includes(name) && isOfClosedStack(name) === trusted,
  );
  if (stale.length === 0 && (trusted || !outdated)) return;
  const containers = await listContainers(engine, { label: [`${COMPOSE_PROJECT}=${sandbox.id}`] }, operation);
  const ids = containers.map(({ id }) => id);
  await stopContainers(engine, ids, undefined, operation);
  // Podman keeps a network even for a stopped container.
  for (const { id, networks = [] } of await inspectContainers(engine, ids, operation))
    for (const network of networks.filter((name) => stale.includes(name)))
      await disconnectNetwork(engine, { network, container: id }, operation);
  await removeResources(engine, 'network', stale, operation);
}

/** Starts the router, if the stack has one, and returns once it serves. A service may need the proxy at once. */
export async function startRouter(sandbox: Sandbox, operation: Operation): Promise<void> {
  const engine = engineOf(sandbox);
  const router = await findRouter(sandbox, operation);
  if (!router || router.state === 'running') return;
  // The log of an earlier run says "ready" too.
  let after: string | undefined;
  for await (const { time } of readLog(engine, router, { tail: 1 })) after = time;
  await startContainer(engine, router.id, router.state === 'restarting' ? 'restart' : 'start');
  const lines: string[] = [];
  const request = { follow: true, after, signal: operation.signal };
  for await (const { text } of readLog(engine, router, request)) {
    if (parseEvent(text)?.type === 'ready') return;
    lines.push(text);
  }
  const message = ["The proxy for the untrusted sandbox's services did not start", ...lines.slice(-10)].join(
    '\n',
  );
  throw new KtrdrError('router-failed', message, {
    hint: 'It runs in agent.image, which needs Node.js 18 or later.',
  });
}

/** The hosts that the services have asked the proxy for in vain, each with the line that allows it. */
export async function refusedHosts(sandbox: Sandbox, operation: Operation): Promise<Notice[]> {
  const router = await findRouter(sandbox, operation);
  if (!router) return [];
  const refusals = new Map<string, Notice>();
  for await (const { text } of readLog(engineOf(sandbox), router, { signal: operation.signal })) {
    const event = parseEvent(text);
    if (event?.type !== 'refused') continue;
    const { message, hint } = event;
    refusals.set(message, { code: 'host-refused', subject: message, message, hint });
  }
  return [...refusals.values()];
}

export async function reportRefusedHosts(sandbox: Sandbox, operation: Operation): Promise<void> {
  for (const refusal of await refusedHosts(sandbox, operation)) notice(operation, refusal);
}

async function findRouter(sandbox: Sandbox, operation: Operation): Promise<ContainerDetails | undefined> {
  if (!isUntrusted(sandbox.id) || !sandbox.engine) return undefined;
  const [router] = await inspectContainers(engineOf(sandbox), [routerName(sandbox)], operation);
  return router?.service === ROUTER_SERVICE ? router : undefined;
}

/** Node's own warnings and errors are in the log too. */
function parseEvent(line: string): RouterEvent | undefined {
  return bestEffort(() => JSON.parse(line) as RouterEvent);
}
