import { get } from 'node:http';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Engine } from '../../docker/engine.ts';
import { succeedsIn, whenListening } from '../../docker/exec.ts';
import type { ContainerDetails } from '../../docker/inspect.ts';
import type { HttpCheck } from '../../project/settings.ts';
import { messageOf } from '../../system/errors.ts';
import { notice, type Operation } from '../../system/operation.ts';
import { connectAddress, hostOf, type SandboxPort } from '../record/sandbox.ts';
import type { Check, Listeners } from './checks.ts';

/** What the probe has found out about a container since it last started. */
export interface ProbeResult {
  /** Its own health command has passed. That is all that `service_healthy` waits for. */
  healthy: boolean;
  passed: boolean;
  /** What it is waiting for. */
  problem?: string;
}

export interface ProbeTarget {
  engine: Engine;
  /** The container as of the latest poll. */
  container: () => ContainerDetails;
  checks: readonly Check[];
  listeners: Listeners;
  /** Whether it must listen on all of its exposed ports before we run its health command, or on any. */
  portsNeeded: () => 'any' | 'all';
}

const EXEC_TIMEOUT_MS = 30_000;
const HTTP_TIMEOUT_MS = 10_000;
const MAX_BODY_CHARS = 1024 * 1024;
/** A rootless engine's port forwarder retries for about 200 ms before it closes a connection. */
const STAYS_OPEN_MS = 1000;
/** Succeeds if the host, its first argument, accepts a connection on one of the ports that follow. */
const CONNECTS = `process.exitCode = 1;
const [, host, ...ports] = process.argv;
for (const port of ports) net.connect({ host, port, family: 4 }, () => process.exit(0)).on('error', () => {});`;
const RETRY_MS = { first: 40, growth: 1.15, longest: 1000 };

/** Tries each check until it passes, and reports as it goes. Only the signal ends a probe that never passes. */
export async function probe(
  target: ProbeTarget,
  report: (change: Partial<ProbeResult>) => void,
  operation: Operation & { signal: AbortSignal },
): Promise<void> {
  const { engine, container, checks, listeners } = target;
  const { signal } = operation;
  const until = async (problemNow: () => Promise<string | undefined>) => {
    for (let pause = RETRY_MS.first; ; pause = Math.min(pause * RETRY_MS.growth, RETRY_MS.longest)) {
      const problem = await problemNow();
      signal.throwIfAborted();
      if (problem === undefined) return;
      report({ problem });
      await sleep(pause, undefined, { signal });
    }
  };
  const execProblem = async (command: string) => {
    const limits = { signal, timeoutMs: EXEC_TIMEOUT_MS };
    return (await succeedsIn(engine, container().id, ['sh', '-c', command], limits))
      ? undefined
      : `'${command}' fails`;
  };

  const healthCommand = container().healthCheck?.command;
  if (healthCommand) {
    await until(async () =>
      (await isHealthy(target, healthCommand, signal)) ? undefined : 'its health check has not passed',
    );
    report({ healthy: true });
  }
  for (const check of checks)
    await until(() => ('exec' in check ? execProblem(check.exec) : httpProblem(check, operation)));
  if (!healthCommand && checks.length === 0) {
    if (listeners.targets.length === 0) return;
    const problem = `nothing listens on its port ${listeners.targets.join(' or ')}, or only on localhost`;
    report({ problem });
    await until(async () => ((await isListening(target, signal)) ? undefined : problem));
  }
  report({ passed: true, problem: undefined });
}

/**
 * We run the health command sooner than Docker would, and may catch a start-up phase in which it passes wrongly:
 * PostgreSQL first runs a temporary server on a Unix socket. So it runs early only once the container listens.
 */
function isHealthy(
  { engine, container, portsNeeded }: ProbeTarget,
  argv: string[],
  signal: AbortSignal,
): Promise<boolean> {
  const { id, health, healthCheck, exposedPorts: ports } = container();
  // Our clock includes setting up the exec, so a tight time-out must not overrule Docker's own pass.
  if (health === 'healthy') return succeedsIn(engine, id, argv, { signal, timeoutMs: EXEC_TIMEOUT_MS });
  const timeoutMs = healthCheck?.timeoutMs ?? EXEC_TIMEOUT_MS;
  const command = ports.length > 0 ? whenListening(portsNeeded(), ports, argv) : argv;
  return succeedsIn(engine, id, command, { signal, timeoutMs });
}

/** The container's socket table is quick, and shows a server that hangs up at once. A connection needs no shell. */
async function isListening(
  { engine, container, listeners }: ProbeTarget,
  signal: AbortSignal,
): Promise<boolean> {
  const { router, targets } = listeners;
  const limits = { signal, timeoutMs: EXEC_TIMEOUT_MS };
  // A router keeps a connection open while it looks for the service, so we connect from the router itself.
  if (router)
    return succeedsIn(
      engine,
      router.container,
      ['node', '-e', CONNECTS, router.host, ...targets.map(String)],
      limits,
    );
  if (await succeedsIn(engine, container().id, whenListening('any', targets, ['true']), limits)) return true;
  const answers = await Promise.all(listeners.published.map((port) => keepsConnectionOpen(port, signal)));
  return answers.includes(true);
}

/** Docker's proxy accepts a connection even when nothing listens, and then closes it. So accepting proves nothing. */
function keepsConnectionOpen(port: SandboxPort, signal: AbortSignal): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect({ host: connectAddress(port), port: port.published });
    const finish = (served: boolean) => {
      signal.removeEventListener('abort', giveUp);
      resolve(served);
      socket.destroy();
    };
    // Node 20's own `signal` option leaves a listener behind for each connection, and then warns of a leak.
    const giveUp = () => finish(false);
    signal.addEventListener('abort', giveUp);
    socket.once('connect', () => socket.setTimeout(STAYS_OPEN_MS, () => setImmediate(finish, true)));
    socket.once('data', () => finish(true));
    socket.on('error', () => finish(false)).once('end', () => finish(false));
  });
}

/** What is still wrong, or undefined once the check passes. */
async function httpProblem(
  check: HttpCheck & { port: SandboxPort },
  operation: Operation,
): Promise<string | undefined> {
  const what = `GET ${check.path}`;
  try {
    const { status, body } = await request(check.port, check.path, operation.signal);
    if (check.optional && (status === 404 || (status >= 300 && status < 400))) {
      notice(operation, {
        code: 'check-skipped',
        subject: check.service,
        message: `${check.service}: ${what} returned ${status}, so that check is skipped`,
      });
      return undefined;
    }
    const problem = status >= 200 && status < 300 ? check.fault?.(body) : `status ${status}`;
    return problem && `${what}: ${problem}`;
  } catch (error) {
    return `${what}: ${messageOf(error)}`;
  }
}

/** Not `fetch`, which refuses some of the preset's ports. */
function request(
  port: SandboxPort,
  path: string,
  signal?: AbortSignal,
): Promise<{ status: number; body: string }> {
  const headers = { host: `${hostOf(port)}:${port.published}` };
  const target = { host: connectAddress(port), port: port.published, path, headers };
  return new Promise((resolve, reject) => {
    const outgoing = get({ ...target, signal, agent: false, timeout: HTTP_TIMEOUT_MS }, (response) => {
      let body = '';
      response.setEncoding('utf8').on('data', (chunk: string) => {
        body += chunk;
        if (body.length > MAX_BODY_CHARS) response.destroy();
      });
      response.on('error', reject).on('close', () => resolve({ status: response.statusCode ?? 0, body }));
    });
    outgoing.on('timeout', () => outgoing.destroy(new Error('no answer'))).on('error', reject);
  });
}
