// The Startability Gate. It starts each container the moment its dependencies allow, without waiting for
// Docker's next health probe, and returns when one look at the stack finds every container ready.

import { setTimeout as sleep } from 'node:timers/promises';
import { inspectServiceContainers } from '../../docker/containers.ts';
import { inspectContainers } from '../../docker/inspect.ts';
import { messageOf } from '../../system/errors.ts';
import type { Operation } from '../../system/operation.ts';
import { startService } from '../apply/start.ts';
import { engineOf } from '../record/sandbox.ts';
import type { ApprovedStack } from '../trust/approval.ts';
import type { Check } from './checks.ts';
import { type Failure, gateFailure } from './failure.ts';
import { dependenciesAmong, hopeless, isMet, isServing } from './order.ts';
import { isSettled, type Verdict } from './verdict.ts';
import { Watch } from './watch.ts';

export interface GateOptions extends Operation {
  checks: readonly Check[];
  timeoutSeconds?: number;
  /** Compose has started the containers already. */
  started: boolean;
}

const DEFAULT_TIMEOUT_SECONDS = 120;
const LOOK_EVERY_MS = 250;

export async function passGate(stack: ApprovedStack, options: GateOptions): Promise<void> {
  const { sandbox, model } = stack;
  const engine = engineOf(sandbox);
  const { timeoutSeconds = DEFAULT_TIMEOUT_SECONDS } = options;
  const deadline = Date.now() + timeoutSeconds * 1000;
  const containers = (await inspectServiceContainers(engine, sandbox.id, options)).filter(({ service }) =>
    sandbox.services.some(({ name }) => name === service),
  );
  const ids = containers.map(({ id }) => id);

  let pause = new AbortController();
  const lookNow = () => pause.abort();
  const watches = containers.map((container) => new Watch(container, { ...options, stack, onPass: lookNow }));
  const failures: Failure[] = [];
  const starts: Promise<void>[] = [];
  const show = progressReporter(watches, options);

  const start = async (watch: Watch, command: 'start' | 'restart') => {
    watch.owed = undefined;
    await startService(stack, watch.container.id, command).catch((error: unknown) =>
      failures.push({ watch, reason: `could not start: ${messageOf(error).split('\n')[0]}` }),
    );
    lookNow();
  };

  try {
    for (;;) {
      for (const watch of watches) {
        const dependencies = dependenciesAmong(watches, model, watch.service);
        if (dependencies.every(isServing)) watch.dependenciesAreReady();
        const blocked = watch.owed && dependencies.map(hopeless).find(Boolean);
        const { state, detail = '' } = watch.verdict;
        if (blocked || state === 'failed') failures.push({ watch, reason: blocked || detail });
        else if (watch.owed && dependencies.every(isMet)) starts.push(start(watch, watch.owed));
        show(watch, watch.verdict);
      }
      if (failures.length > 0) throw await gateFailure(engine, failures);
      if (watches.every(({ verdict }) => isSettled(verdict))) return;
      if (Date.now() >= deadline)
        throw await gateFailure(
          engine,
          lateOnes(watches, timeoutSeconds),
          ', perhaps with a longer --timeout',
        );

      await sleep(LOOK_EVERY_MS, undefined, { signal: pause.signal }).catch(() => {});
      pause = new AbortController();
      const seen = await inspectContainers(engine, ids, options);
      for (const watch of watches) watch.see(seen.find(({ id }) => id === watch.container.id));
    }
  } finally {
    for (const watch of watches) watch.stop();
    await Promise.allSettled(starts);
  }
}

/** Those that only wait for another aren't at fault. */
function lateOnes(watches: readonly Watch[], seconds: number): Failure[] {
  const unsettled = watches.filter(({ verdict }) => !isSettled(verdict));
  const atFault = unsettled.filter(({ owed }) => !owed);
  return (atFault.length > 0 ? atFault : unsettled).map((watch) => {
    const { fault, awaited } = watch.observation;
    const why =
      watch.verdict.state === 'restarting' ? 'it keeps restarting' : awaited ? 'it has not ended' : fault;
    return { watch, reason: `was not ready after ${seconds} s${why ? ` (${why})` : ''}` };
  });
}

/** Emits an event only when a container's verdict changes. */
function progressReporter(
  watches: readonly Watch[],
  { onEvent }: Operation,
): (watch: Watch, verdict: Verdict) => void {
  const shown = new Map<Watch, string>();
  return (watch, verdict) => {
    const said = JSON.stringify(verdict);
    if (shown.get(watch) === said || (verdict.state === 'waiting' && !watch.owed)) return;
    shown.set(watch, said);
    const hasReplicas = watches.filter(({ service }) => service === watch.service).length > 1;
    onEvent?.({
      type: 'service',
      service: hasReplicas ? watch.container.name : watch.service,
      ...verdict,
    });
  };
}
