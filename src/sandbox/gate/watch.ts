import { type ContainerDetails } from '../../docker/inspect.ts';
import { isAwaitedJob } from '../../docker/model.ts';
import type { Operation } from '../../system/operation.ts';
import { engineOf } from '../record/sandbox.ts';
import type { Stack } from '../stack/stack.ts';
import type { Check } from './checks.ts';
import { type ProbeResult, type ProbeTarget, probe } from './probe.ts';
import { judge, type Observation, type Verdict } from './verdict.ts';

export interface WatchContext extends Pick<Operation, 'onEvent'> {
  stack: Stack;
  checks: readonly Check[];
  /** Compose has started the containers already. */
  started: boolean;
  /** Called when a probe passes, so that the gate looks again at once. */
  onPass: () => void;
}

/** One run of a container's process. What was learnt about it counts for nothing after a restart. */
interface Life {
  startedAt: string;
  since: number;
  result: ProbeResult;
  probing: AbortController;
}

/** Follows one container through the gate. */
export class Watch {
  readonly service: string;
  container: ContainerDetails;
  /** The docker command that it needs to get going. Undefined once that has been given. */
  owed: 'start' | 'restart' | undefined;
  readonly #context: WatchContext;
  readonly #target: ProbeTarget;
  /** The start time of the run that came before this `up`, when we must start another. */
  readonly #staleStart: string | undefined;
  #life: Life | undefined;
  #restarts = 0;
  #dependenciesReadyAt: number | undefined;
  #lastRestartAt = 0;

  constructor(container: ContainerDetails, context: WatchContext) {
    const { sandbox } = context.stack;
    this.container = container;
    this.service = container.service;
    this.owed = context.started ? undefined : commandToStart(container);
    this.#staleStart = this.owed && container.startedAt;
    this.#context = context;
    this.#target = {
      engine: engineOf(sandbox),
      container: () => this.container,
      checks: context.checks.filter(({ service }) => service === this.service),
      ports: sandbox.ports.filter(({ service, protocol }) => service === this.service && protocol === 'tcp'),
    };
    // One that runs already has been quiet for that long.
    if (this.#started) this.#beginLife(Math.min(Date.now(), Date.parse(container.startedAt)));
  }

  /** Takes in a new look at the container. Undefined means that it has been removed. */
  see(container: ContainerDetails | undefined): void {
    this.container = container ?? {
      ...this.container,
      state: 'removing',
    };
    if (!this.#started) return;
    const { state, startedAt } = this.container;
    const restarted = this.#life !== undefined && startedAt !== this.#life.startedAt;
    if (restarted) this.#restarts++;
    if (restarted || state === 'restarting') this.#lastRestartAt = Date.now();
    if (startedAt !== this.#life?.startedAt) this.#beginLife(Date.now());
    if (state === 'exited' || state === 'restarting') this.stop();
  }

  dependenciesAreReady(): void {
    this.#dependenciesReadyAt ??= Date.now();
  }

  get observation(): Observation {
    return {
      ...(this.#life?.result ?? { healthy: false, passed: false }),
      started: this.#started,
      state: this.container.state,
      exitCode: this.container.exitCode,
      unhealthy: this.container.health === 'unhealthy',
      hasHealthCommand: this.hasHealthCommand,
      hasChecks: this.#target.checks.length > 0,
      hasPorts: this.#target.ports.length > 0,
      awaited: isAwaitedJob(this.#context.stack.model, this.service),
      restarts: this.#restarts,
      runningForMs: this.#life ? Date.now() - this.#life.since : 0,
      lastRestartAfterMs: this.#lastRestartAt - (this.#dependenciesReadyAt ?? Number.POSITIVE_INFINITY),
    };
  }

  get verdict(): Verdict {
    return judge(this.observation);
  }

  get hasHealthCommand(): boolean {
    return this.container.healthCheck !== undefined;
  }

  stop(): void {
    this.#life?.probing.abort();
  }

  get #started(): boolean {
    const { startedAt, state } = this.container;
    return startedAt !== this.#staleStart || state === 'removing';
  }

  #beginLife(since: number): void {
    this.stop();
    const life: Life = {
      startedAt: this.container.startedAt,
      since,
      result: { healthy: false, passed: false },
      probing: new AbortController(),
    };
    this.#life = life;
    const report = (change: Partial<ProbeResult>) => {
      Object.assign(life.result, change);
      if (change.healthy || change.passed) this.#context.onPass();
    };
    const operation = { signal: life.probing.signal, onEvent: this.#context.onEvent };
    probe(this.#target, report, operation).catch(
      (error: Error) => life.probing.signal.aborted || report({ fault: error.message }),
    );
  }
}

/** A restart gives an unhealthy container a fresh chance, and spares a crashing one Docker's growing delay. */
function commandToStart(container: ContainerDetails): Watch['owed'] {
  const { state } = container;
  if (state === 'running') return container.health === 'unhealthy' ? 'restart' : undefined;
  return state === 'restarting' ? 'restart' : 'start';
}
