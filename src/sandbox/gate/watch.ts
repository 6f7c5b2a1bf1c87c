import { isPodman } from '../../docker/api.ts';
import type { ContainerDetails } from '../../docker/inspect.ts';
import { isAwaited, mayBeJob, type RestartPolicy, restartPolicyOf } from '../../docker/model.ts';
import type { Operation } from '../../system/operation.ts';
import { engineOf } from '../record/sandbox.ts';
import type { Stack } from '../stack/stack.ts';
import { type Check, listenersOf } from './checks.ts';
import { type ProbeResult, type ProbeTarget, probe } from './probe.ts';
import { judge, type Observation, type Verdict } from './verdict.ts';

export interface WatchContext extends Pick<Operation, 'onEvent'> {
  stack: Stack;
  checks: readonly Check[];
  /** Services that are known to be jobs. */
  jobs?: readonly string[];
  /** Compose has started the containers already. */
  started: boolean;
  /** The services that the gate restarts in Docker's place. */
  restartedByGate: readonly string[];
  /** Called when a probe passes, so that the gate polls again at once. */
  onPass: () => void;
}

/** One run of a container's process. Its probe results don't outlast a restart. */
interface ContainerRun {
  startedAt: string;
  since: number;
  result: ProbeResult;
  probing: AbortController;
  /** When its health command passed for us. */
  healthyAt?: number;
  /** When it was first seen to have ended. */
  endedAt?: number;
  /** When the gate is to restart it, once it has ended. */
  restartAt?: number;
}

export type StartCommand = 'start' | 'restart';

/** How long we wait for Docker's own health probe, whose interval may be longer than the gate's time-out. */
const DOCKER_PROBE_WAIT_MS = 60_000;
/** The pause before a restart doubles, as Docker's does. */
const RESTART_PAUSE_MS = { first: 100, longest: 5000 };
/** Podman reports a container as exited until it has restarted it. After this long, somebody has stopped it. */
const ENGINE_RESTART_WAIT_MS = 10_000;

/** Follows one container through the gate. */
export class Watch {
  readonly service: string;
  container: ContainerDetails;
  /** What it needs in order to run. Undefined once that has been sent. */
  pendingCommand: StartCommand | undefined;
  /** Whether it was started sooner than Compose would have, and how that went. */
  earlyStart: 'untried' | 'started' | 'failed' = 'untried';
  /** Compose would not have started it yet. */
  isAheadOfCompose = false;
  readonly #context: WatchContext;
  readonly #target: ProbeTarget;
  readonly #restartPolicy: RestartPolicy | undefined;
  /** The start time of the run before the one that we started. */
  #previousStart: string | undefined;
  #run: ContainerRun | undefined;
  #restarts = 0;
  #dependenciesReadyAt: number | undefined;
  #lastRestartAt = 0;

  constructor(container: ContainerDetails, context: WatchContext) {
    const { sandbox, model } = context.stack;
    this.container = container;
    this.service = container.service;
    this.pendingCommand = context.started ? undefined : commandToStart(container);
    this.#context = context;
    this.#restartPolicy = restartPolicyOf(model, this.service);
    const holdsOthersBack = !context.started && isAwaited(model, this.service, 'service_healthy');
    this.#target = {
      engine: engineOf(sandbox),
      container: () => this.container,
      checks: context.checks.filter(({ service }) => service === this.service),
      listeners: listenersOf(context.stack, this.service),
      // A broker's clustering port may listen long before the one that its clients need.
      portsNeeded: () => (holdsOthersBack && this.#runningForMs < DOCKER_PROBE_WAIT_MS ? 'all' : 'any'),
    };
    // The time that it has already been running counts as stable.
    if (this.#started) this.#beginRun(Math.min(Date.now(), Date.parse(container.startedAt)));
    this.#scheduleRestart();
  }

  /** Takes the result of a poll. Undefined means that the container has been removed. */
  update(container: ContainerDetails | undefined): void {
    this.container = container ?? { ...this.container, state: 'removing' };
    if (!this.#started) return;
    const { state, startedAt } = this.container;
    const restarted = this.#run !== undefined && startedAt !== this.#run.startedAt;
    if (restarted) this.#restarts++;
    if (startedAt !== this.#run?.startedAt) this.#beginRun(Date.now());
    if (state === 'exited' || state === 'restarting') this.stopProbing();
    this.#scheduleRestart();
    if (restarted || this.container.state === 'restarting') this.#lastRestartAt = Date.now();
  }

  /** True once for each run that has ended, when the gate is to start the next. */
  takeDueRestart(): boolean {
    const run = this.#run;
    if (run?.restartAt === undefined || Date.now() < run.restartAt) return false;
    run.restartAt = Number.POSITIVE_INFINITY;
    return true;
  }

  markStarting(): void {
    this.pendingCommand = undefined;
    this.#previousStart = this.container.startedAt;
    if (this.isAheadOfCompose) this.earlyStart = 'started';
  }

  markDependenciesReady(): void {
    this.#dependenciesReadyAt ??= Date.now();
  }

  /** Forgets a failed early start, so that the container starts again when Compose would have started it. */
  retryLater(): void {
    this.stopProbing();
    this.earlyStart = 'failed';
    this.pendingCommand = 'restart';
    this.#run = this.#dependenciesReadyAt = undefined;
    this.#restarts = 0;
  }

  stopProbing(): void {
    this.#run?.probing.abort();
  }

  get observation(): Observation {
    const { state, exitCode, health, healthCheck } = this.container;
    const { model } = this.#context.stack;
    const { restart = 'no' } = model.services[this.service] ?? {};
    return {
      ...(this.#run?.result ?? { healthy: false, passed: false }),
      started: this.#started,
      state,
      exitCode,
      unhealthy: health === 'unhealthy',
      hasHealthCommand: healthCheck !== undefined,
      hasChecks: this.#target.checks.length > 0,
      mustListen: this.#target.listeners.targets.length > 0,
      awaited:
        isAwaited(model, this.service, 'service_completed_successfully') ||
        (Boolean(this.#context.jobs?.includes(this.service)) && mayBeJob(model, this.service)),
      atRisk: this.earlyStart === 'started' && this.isAheadOfCompose && restart === 'no',
      restarts: this.#restarts,
      runningForMs: this.#runningForMs,
      lastRestartAfterMs: this.#lastRestartAt - (this.#dependenciesReadyAt ?? Number.POSITIVE_INFINITY),
    };
  }

  get verdict(): Verdict {
    const verdict = judge(this.observation);
    const isRetry = verdict.state === 'waiting' && this.earlyStart === 'failed';
    return isRetry ? { ...verdict, detail: 'it may have started too early, and will start again' } : verdict;
  }

  /** True when Compose, too, would start what waits for this container to be healthy. */
  get isConfirmedHealthy(): boolean {
    const { health, healthCheck } = this.container;
    if (health === 'healthy' || this.#runningForMs >= DOCKER_PROBE_WAIT_MS) return true;
    // Without systemd, Podman never probes. A probe would have passed within one interval of ours.
    const healthyAt = this.#run?.healthyAt;
    if (!isPodman(this.#target.engine) || !healthCheck || healthyAt === undefined) return false;
    return healthCheck.lastOutput === undefined && Date.now() - healthyAt >= healthCheck.intervalMs;
  }

  get #runningForMs(): number {
    return this.#run ? Date.now() - this.#run.since : 0;
  }

  get #started(): boolean {
    const { startedAt, state } = this.container;
    return state === 'removing' || (!this.pendingCommand && startedAt !== this.#previousStart);
  }

  /** A container counts as `restarting` until its policy has restarted it, through the engine or the gate. */
  #scheduleRestart(): void {
    const [policy, run] = [this.#restartPolicy, this.#run];
    const { state, exitCode, restartCount = 0 } = this.container;
    if (!policy || !run || state !== 'exited') return;
    const byGate = this.#context.restartedByGate.includes(this.service);
    const restarts = byGate ? this.#restarts : restartCount;
    if ((policy.onlyOnFailure && exitCode === 0) || restarts >= policy.maxRestarts) return;
    run.endedAt ??= Date.now();
    const { first, longest } = RESTART_PAUSE_MS;
    if (byGate) run.restartAt ??= run.endedAt + Math.min(first * 2 ** restarts, longest);
    else if (Date.now() - run.endedAt > ENGINE_RESTART_WAIT_MS) return;
    this.container = { ...this.container, state: 'restarting' };
  }

  #beginRun(since: number): void {
    this.stopProbing();
    const run: ContainerRun = {
      startedAt: this.container.startedAt,
      since,
      result: { healthy: false, passed: false },
      probing: new AbortController(),
    };
    this.#run = run;
    const report = (change: Partial<ProbeResult>) => {
      Object.assign(run.result, change);
      if (change.healthy) run.healthyAt = Date.now();
      if (change.healthy || change.passed) this.#context.onPass();
    };
    const operation = { signal: run.probing.signal, onEvent: this.#context.onEvent };
    probe(this.#target, report, operation).catch(
      (error: Error) => run.probing.signal.aborted || report({ problem: error.message }),
    );
  }
}

/** A restart gives an unhealthy container a fresh chance, and spares a crashing one Docker's growing delay. */
function commandToStart(container: ContainerDetails): StartCommand | undefined {
  const { state } = container;
  if (state === 'running') return container.health === 'unhealthy' ? 'restart' : undefined;
  return state === 'restarting' ? 'restart' : 'start';
}
