import { type ContainerDetails, isUnhealthy } from '../../docker/containers.ts';
import { healthCommandOf } from '../../docker/exec.ts';
import { COMPOSE_SERVICE } from '../../docker/labels.ts';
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
    this.service = container.Config.Labels[COMPOSE_SERVICE] ?? '';
    this.owed = context.started ? undefined : commandToStart(container);
    this.#staleStart = this.owed && container.State.StartedAt;
    this.#context = context;
    this.#target = {
      engine: engineOf(sandbox),
      container: () => this.container,
      checks: context.checks.filter(({ service }) => service === this.service),
      ports: sandbox.ports.filter(({ service, protocol }) => service === this.service && protocol === 'tcp'),
    };
    // One that runs already has been quiet for that long.
    if (this.#started) this.#beginLife(Math.min(Date.now(), Date.parse(container.State.StartedAt)));
  }

  /** Takes in a new look at the container. Undefined means that it has been removed. */
  see(container: ContainerDetails | undefined): void {
    this.container = container ?? {
      ...this.container,
      State: { ...this.container.State, Status: 'removing' },
    };
    if (!this.#started) return;
    const { Status, StartedAt } = this.container.State;
    const restarted = this.#life !== undefined && StartedAt !== this.#life.startedAt;
    if (restarted) this.#restarts++;
    if (restarted || Status === 'restarting') this.#lastRestartAt = Date.now();
    if (StartedAt !== this.#life?.startedAt) this.#beginLife(Date.now());
    if (Status === 'exited' || Status === 'restarting') this.stop();
  }

  dependenciesAreReady(): void {
    this.#dependenciesReadyAt ??= Date.now();
  }

  get observation(): Observation {
    const { State } = this.container;
    return {
      ...(this.#life?.result ?? { healthy: false, passed: false }),
      started: this.#started,
      state: State.Status,
      exitCode: State.ExitCode,
      unhealthy: isUnhealthy(this.container),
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
    return healthCommandOf(this.container) !== undefined;
  }

  stop(): void {
    this.#life?.probing.abort();
  }

  get #started(): boolean {
    const { StartedAt, Status } = this.container.State;
    return StartedAt !== this.#staleStart || Status === 'removing';
  }

  #beginLife(since: number): void {
    this.stop();
    const life: Life = {
      startedAt: this.container.State.StartedAt,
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
  const { Status } = container.State;
  if (Status === 'running') return isUnhealthy(container) ? 'restart' : undefined;
  return Status === 'restarting' ? 'restart' : 'start';
}
