// The Startability Gate. It starts each container as soon as its dependencies allow, and returns when one
// poll finds every container ready.
import { setTimeout as sleep } from 'node:timers/promises';
import { inspectServiceContainers } from '../../docker/containers.ts';
import type { Engine } from '../../docker/engine.ts';
import { inspectContainers } from '../../docker/inspect.ts';
import { lastLogLines } from '../../docker/logs.ts';
import { SETTINGS_FILE } from '../../project/settings.ts';
import { explain, hasCode, KtrdrError, messageOf } from '../../system/errors.ts';
import type { Operation } from '../../system/operation.ts';
import { lines } from '../../system/text.ts';
import { refusedHosts, reportRefusedHosts, startRouter } from '../apply/router.ts';
import { startService } from '../apply/start.ts';
import { servicesRestartedByGate } from '../overlay/restarts.ts';
import { engineOf, type Sandbox } from '../record/sandbox.ts';
import { isUntrusted } from '../record/trust.ts';
import { sharingOf } from '../stack/stack.ts';
import type { ApprovedStack } from '../trust/approval.ts';
import type { Check } from './checks.ts';
import {
  dependenciesAmong,
  isMet,
  isServing,
  mayStartEarly,
  unconfirmedDependencies,
  unsatisfiable,
} from './order.ts';
import { hasPassed } from './verdict.ts';
import { type StartCommand, Watch } from './watch.ts';

export interface GateOptions extends Operation {
  checks: readonly Check[];
  timeoutSeconds?: number;
  jobs?: readonly string[];
  /** The services to start and wait for. Default: all. */
  only?: readonly string[];
  /** Compose has started the containers already. */
  started: boolean;
  /** False returns once the last container has started. */
  wait?: boolean;
}

const DEFAULT_TIMEOUT_SECONDS = 120;
const POLL_MS = 250;

export async function passGate(stack: ApprovedStack, options: GateOptions): Promise<void> {
  const { sandbox, model } = stack;
  const engine = engineOf(sandbox);
  await startRouter(sandbox, options);
  const { timeoutSeconds = DEFAULT_TIMEOUT_SECONDS, wait = true } = options;
  const deadline = Date.now() + timeoutSeconds * 1000;
  const containers = (await inspectServiceContainers(engine, sandbox.id, options)).filter(({ service }) =>
    (options.only ?? sandbox.services.map(({ name }) => name)).includes(service),
  );
  const ids = containers.map(({ id }) => id);

  let pause = new AbortController();
  const pollNow = () => pause.abort();
  const restartedByGate = servicesRestartedByGate(sharingOf(stack));
  const context = { ...options, stack, restartedByGate, onPass: pollNow };
  const watches = containers.map((container) => new Watch(container, context));
  const failures: Failure[] = [];
  const starts: Promise<void>[] = [];
  const show = progressReporter(watches, options);

  const start = async (watch: Watch, command: StartCommand) => {
    watch.markStarting();
    try {
      await startService(stack, watch.container, command, options);
    } catch (error) {
      if (watch.earlyStart === 'started') watch.retryLater();
      else failures.push(startFailure(watch, error));
    }
    pollNow();
  };

  const restart = async (watch: Watch) => {
    try {
      await startService(stack, watch.container, 'start', options);
    } catch (error) {
      failures.push(startFailure(watch, error));
    }
    pollNow();
  };

  const advance = (watch: Watch) => {
    const dependencies = dependenciesAmong(watches, model, watch.service);
    const unconfirmed = unconfirmedDependencies(watches, model, watch.service);
    watch.isAheadOfCompose = unconfirmed.length > 0;
    if (dependencies.every(isServing)) watch.markDependenciesReady();
    const { pendingCommand, verdict } = watch;
    const blocked = pendingCommand && dependencies.map(unsatisfiable).find(Boolean);
    const mayStart =
      dependencies.every(isMet) &&
      (!watch.isAheadOfCompose || (wait && mayStartEarly(watch, model, unconfirmed)));
    if (blocked || verdict.state === 'failed')
      failures.push({ watch, reason: blocked || (verdict.detail ?? '') });
    else if (pendingCommand && mayStart) starts.push(start(watch, pendingCommand));
    else if (watch.takeDueRestart()) starts.push(restart(watch));
    show(watch);
  };

  try {
    for (;;) {
      for (const watch of watches.filter(failedAfterEarlyStart)) watch.retryLater();
      watches.forEach(advance);
      // These starts pause other containers, and a poll must not see that.
      if (isUntrusted(sandbox.id)) await Promise.all(starts);
      options.signal?.throwIfAborted();
      if (failures.length > 0) throw await gateFailure(sandbox, failures);
      if (!wait && watches.every(({ pendingCommand }) => !pendingCommand)) return;
      if (watches.every(({ verdict }) => hasPassed(verdict)))
        return await reportRefusedHosts(sandbox, options);
      if (Date.now() >= deadline) {
        const late = timedOut(watches, timeoutSeconds);
        throw await gateFailure(sandbox, late, `, perhaps with a longer --timeout${exemptionAdvice(late)}`);
      }

      await sleep(POLL_MS, undefined, { signal: pause.signal }).catch(() => {});
      pause = new AbortController();
      const observed = await inspectContainers(engine, ids, options);
      for (const watch of watches) watch.update(observed.find(({ id }) => id === watch.container.id));
    }
  } finally {
    for (const watch of watches) watch.stopProbing();
    await Promise.allSettled(starts);
  }
}

/** Only servers start early, so one that has exited has failed, whatever its exit code. */
function failedAfterEarlyStart({ earlyStart, verdict }: Watch): boolean {
  return earlyStart === 'started' && (verdict.state === 'failed' || verdict.state === 'completed');
}

function startFailure(watch: Watch, error: unknown): Failure {
  const advice = hasCode(error, 'pause-unsupported') ? `. ${explain(error).hint}` : '';
  return { watch, reason: `could not start: ${messageOf(error).split('\n')[0]}${advice}` };
}

/** A container that only waits for another isn't at fault. */
function timedOut(watches: readonly Watch[], seconds: number): Failure[] {
  const late = watches.filter(({ verdict }) => !hasPassed(verdict));
  const atFault = late.filter(({ pendingCommand }) => !pendingCommand);
  return (atFault.length > 0 ? atFault : late).map((watch) => {
    const { problem, awaited } = watch.observation;
    const why =
      watch.verdict.state === 'restarting' ? 'it keeps restarting' : awaited ? 'it has not ended' : problem;
    return { watch, reason: `was not ready after ${seconds} s${why ? ` (${why})` : ''}` };
  });
}

/** A development container publishes the port of a server that a person starts later. */
function exemptionAdvice(failures: readonly Failure[]): string {
  const silent = failures.flatMap(({ watch: { service, observation, pendingCommand } }) => {
    const { mustListen, hasChecks, hasHealthCommand } = observation;
    return mustListen && !hasChecks && !hasHealthCommand && !pendingCommand ? [service] : [];
  });
  const entries = [...new Set(silent)].map((service) => `{ service: ${service}, listens: false }`);
  if (entries.length === 0) return '';
  return `. If it isn't meant to listen yet, put 'ready: [${entries.join(', ')}]' in the sandbox's ${SETTINGS_FILE}`;
}

/** Emits an event only when a container's verdict changes. */
function progressReporter(watches: readonly Watch[], { onEvent }: Operation): (watch: Watch) => void {
  const shown = new Map<Watch, string>();
  return (watch) => {
    const { verdict } = watch;
    const text = JSON.stringify(verdict);
    if (shown.get(watch) === text || (verdict.state === 'waiting' && !watch.pendingCommand)) return;
    shown.set(watch, text);
    const hasReplicas = watches.filter(({ service }) => service === watch.service).length > 1;
    const service = hasReplicas ? watch.container.name : watch.service;
    onEvent?.({ type: 'service', service, ...verdict });
  };
}

interface Failure {
  watch: Watch;
  reason: string;
}

const LOG_LINES = 15;
const CLOSED_NETWORK =
  ' The sandbox is untrusted, so its services get outside only through the proxy in HTTPS_PROXY.';

/** The error for a failed gate: each service at fault, with its last log lines. */
async function gateFailure(sandbox: Sandbox, failures: readonly Failure[], advice = ''): Promise<KtrdrError> {
  const logs = await Promise.all(failures.map(({ watch }) => recentLogs(engineOf(sandbox), watch)));
  const refusals = (await refusedHosts(sandbox, {})).map((refusal) => `${refusal.message}. ${refusal.hint}`);
  const reasons = failures.map(({ watch, reason }) => `${watch.service} ${reason}`).join('; ');
  const services = [...new Set(failures.map(({ watch }) => watch.service))].join(' ');
  const message = [`The stack did not become ready: ${reasons}`, ...logs.flat(), ...refusals].join('\n');
  const hint = `The stack is left as it is. See 'ktrdr sandbox logs ${services}', then run 'ktrdr sandbox up' again${advice}.${isUntrusted(sandbox.id) && refusals.length === 0 ? CLOSED_NETWORK : ''}`;
  return new KtrdrError('gate-failed', message, { hint });
}

async function recentLogs(engine: Engine, { service, container }: Watch): Promise<string[]> {
  const log = await lastLogLines(engine, container.id, LOG_LINES);
  const probe = container.health === 'unhealthy' ? container.healthCheck?.lastOutput : undefined;
  return [
    ...log.map((line) => `  ${service} | ${line}`),
    ...lines(probe ?? '')
      .slice(-LOG_LINES)
      .map((line) => `  ${service}'s health check | ${line}`),
  ];
}
