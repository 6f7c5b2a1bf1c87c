import { setTimeout as sleep } from 'node:timers/promises';
import type { Engine } from '../../docker/engine.ts';
import { succeedsIn, whenListening } from '../../docker/exec.ts';
import type { ContainerDetails } from '../../docker/inspect.ts';
import type { Operation } from '../../system/operation.ts';
import type { SandboxPort } from '../record/sandbox.ts';
import type { Check } from './checks.ts';
import { httpProblem, keepsConnectionOpen } from './host-checks.ts';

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
  ports: readonly SandboxPort[];
  /** Whether it must listen on all of its exposed ports before we run its health command, or on any. */
  portsNeeded: () => 'any' | 'all';
}

type Attempt = () => Promise<string | undefined>;

const EXEC_TIMEOUT_MS = 30_000;
const RETRY_MS = { first: 40, growth: 1.15, longest: 1000 };

/** Tries each check until it passes, and reports as it goes. Only the signal ends a probe that never passes. */
export async function probe(
  target: ProbeTarget,
  report: (change: Partial<ProbeResult>) => void,
  operation: Operation & { signal: AbortSignal },
): Promise<void> {
  const { engine, container, checks, ports } = target;
  const { signal } = operation;
  const until = async (attempt: Attempt) => {
    for (let pause = RETRY_MS.first; ; pause = Math.min(pause * RETRY_MS.growth, RETRY_MS.longest)) {
      const problem = await attempt();
      signal.throwIfAborted();
      if (problem === undefined) return;
      report({ problem });
      await sleep(pause, undefined, { signal });
    }
  };
  const succeeds = (argv: string[]) =>
    succeedsIn(engine, container().id, argv, { signal, timeoutMs: EXEC_TIMEOUT_MS });

  const healthCommand = container().healthCheck?.command;
  if (healthCommand) {
    await until(async () =>
      (await isHealthy(target, healthCommand, signal)) ? undefined : 'its health check has not passed',
    );
    report({ healthy: true });
  }
  for (const check of checks) {
    if ('exec' in check)
      await until(async () =>
        (await succeeds(['sh', '-c', check.exec])) ? undefined : `'${check.exec}' fails`,
      );
    else await until(() => httpProblem(check, operation));
  }
  if (!healthCommand && checks.length === 0) {
    if (ports.length === 0) return;
    const answers = async () =>
      (await Promise.all(ports.map((port) => keepsConnectionOpen(port, signal)))).includes(true);
    await until(async () => ((await answers()) ? undefined : 'no published port answers'));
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
  return succeedsIn(engine, id, ports.length > 0 ? whenListening(portsNeeded(), ports, argv) : argv, {
    signal,
    timeoutMs,
  });
}
