import { isRunOf } from '../orchestrator/record/find.ts';
import { allRuns } from '../orchestrator/record/store.ts';
import { isScratchOf } from '../orchestrator/workspace/scratch.ts';
import { loadCatalog } from '../sandbox/catalog.ts';
import { down } from '../sandbox/down.ts';
import { describeSandboxes } from '../sandbox/list.ts';
import { MemoryGauge } from '../sandbox/memory.ts';
import { hasFolder, type Sandbox } from '../sandbox/record/sandbox.ts';
import { type SandboxStatus, sandboxStatus } from '../sandbox/status.ts';
import { up } from '../sandbox/up.ts';
import { problemOf } from '../system/errors.ts';
import { inWords, type ProgressEvent, withoutRepeatedNotices } from '../system/operation.ts';
import { linksOf } from './host-names.ts';
import type { Activity, SandboxView } from './protocol.ts';

interface Work {
  activity: Activity;
  cancel: AbortController;
  ended: Promise<void>;
  /** The sandbox's condition when the work ended, and since when it has been another. */
  left?: { condition: string; changedAt?: number };
}

/** A service that keeps crashing looks well for a moment after each restart. */
const SETTLE_MS = 3000;

/** Lists sandboxes for the page, and runs its `up` and `down` on the server, so that they survive a closed tab. */
export class SandboxBoard {
  readonly #work = new Map<string, Work>();
  readonly #signal: AbortSignal;
  readonly #memory: MemoryGauge;

  constructor(signal: AbortSignal) {
    this.#signal = signal;
    this.#memory = new MemoryGauge({ signal });
  }

  async list(): Promise<SandboxView[]> {
    const operation = { signal: this.#signal };
    const sandboxes = (await loadCatalog(operation)).registered.filter(hasFolder);
    // Copied before Docker is queried, so that a finished `up` is never shown with stale container states.
    const activities = sandboxes.map(({ id }) => structuredClone(this.#work.get(id)?.activity));
    const statuses = await describeSandboxes(sandboxes, operation);
    const runs = allRuns();
    return sandboxes.flatMap((sandbox, index) => {
      const status = statuses[index];
      if (!status) return [];
      this.#forgetIfOutdated(sandbox, status);
      const run = runs.find((candidate) => isRunOf(sandbox, candidate) || isScratchOf(sandbox, candidate));
      return { ...this.#withDetails(sandbox, status), activity: activities[index], run: run?.id };
    });
  }

  /** Returns at once. It cancels the opposite verb if that is running, so Down also cancels a slow Up. */
  start(verb: Activity['verb'], sandbox: Sandbox): void {
    const earlier = this.#work.get(sandbox.id);
    if (earlier?.activity.verb === verb && earlier.activity.step !== undefined) return;
    earlier?.cancel.abort();

    const activity: Activity = { verb, step: '', notices: [] };
    const cancel = new AbortController();
    const signal = AbortSignal.any([this.#signal, cancel.signal]);
    const onEvent = (event: ProgressEvent) => {
      if (event.type === 'notice') activity.notices.push(event);
      else activity.step = inWords(event);
    };
    const perform = async () => {
      await earlier?.ended;
      try {
        await { up, down }[verb](sandbox, withoutRepeatedNotices({ signal, onEvent }));
      } catch (error) {
        activity.error = problemOf(error);
      }
      const status = await sandboxStatus(sandbox, { signal }).catch(() => undefined);
      work.left = status && { condition: conditionOf(sandbox, status) };
      activity.step = undefined;
    };
    const work: Work = { activity, cancel, ended: perform() };
    this.#work.set(sandbox.id, work);
  }

  /** Forgets the error and the notices of work that has ended. */
  dismiss(id: string): void {
    if (this.#work.get(id)?.activity.step === undefined) this.#work.delete(id);
  }

  async idle(): Promise<void> {
    await Promise.all([...this.#work.values()].map(({ ended }) => ended));
  }

  /** An error describes the sandbox as it then was, and would mislead once a terminal or a run has changed that. */
  #forgetIfOutdated(sandbox: Sandbox, status: SandboxStatus): void {
    const left = this.#work.get(sandbox.id)?.left;
    if (!left) return;
    left.changedAt =
      left.condition === conditionOf(sandbox, status) ? undefined : (left.changedAt ?? Date.now());
    if (left.changedAt && Date.now() - left.changedAt >= SETTLE_MS) this.#work.delete(sandbox.id);
  }

  #withDetails(sandbox: Sandbox, status: SandboxStatus): SandboxView {
    const services = status.services.map((service) => {
      const container = service.state === 'running' ? service.container : undefined;
      const memoryBytes = container === undefined ? undefined : this.#memory.read(sandbox, container);
      return { ...service, memoryBytes, links: linksOf(sandbox, service.name) };
    });
    return { ...status, services };
  }
}

/** Coarse, so that a failed stack's own restarts and health checks don't count as a change. */
function conditionOf({ createdAt }: Sandbox, { status, trusted, services }: SandboxStatus): string {
  const hasContainers = services.some(({ state }) => state !== 'missing');
  const isWell = status === 'running' && services.every(({ health = 'healthy' }) => health === 'healthy');
  return [createdAt, trusted, status === 'unknown', hasContainers, isWell].join();
}
