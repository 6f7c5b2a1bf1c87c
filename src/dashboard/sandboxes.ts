import { loadCatalog } from '../sandbox/catalog.ts';
import { down } from '../sandbox/down.ts';
import { describeSandboxes } from '../sandbox/list.ts';
import { MemoryGauge } from '../sandbox/memory.ts';
import type { Sandbox } from '../sandbox/record/sandbox.ts';
import { hasFolder } from '../sandbox/record/sandbox.ts';
import type { SandboxStatus } from '../sandbox/status.ts';
import { up } from '../sandbox/up.ts';
import { problemOf } from '../system/errors.ts';
import { inWords, type ProgressEvent } from '../system/operation.ts';
import { linksOf } from './hosts.ts';
import type { Activity, SandboxView } from './protocol.ts';

interface Work {
  activity: Activity;
  cancel: AbortController;
  ended: Promise<void>;
}

/** The sandboxes as the page sees them. What the page starts is kept here, so it outlasts a reload or a closed tab. */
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
    // Taken before Docker is asked, so that work never shows as ended beside containers from before its end.
    const activities = sandboxes.map(({ id }) => structuredClone(this.#work.get(id)?.activity));
    const statuses = await describeSandboxes(sandboxes, operation);
    return sandboxes.flatMap((sandbox, index) => {
      const status = statuses[index];
      return status ? { ...this.#withDetails(sandbox, status), activity: activities[index] } : [];
    });
  }

  /** Returns at once. It takes over from the other verb, so Stop also cancels a slow start. */
  start(verb: Activity['verb'], sandbox: Sandbox): void {
    const earlier = this.#work.get(sandbox.id);
    if (earlier?.activity.verb === verb && earlier.activity.step !== undefined) return;
    earlier?.cancel.abort();

    const activity: Activity = { verb, step: '', notices: [] };
    const cancel = new AbortController();
    const signal = AbortSignal.any([this.#signal, cancel.signal]);
    const perform = async () => {
      await earlier?.ended;
      try {
        await { up, down }[verb](sandbox, { signal, onEvent: (event) => follow(activity, event) });
      } catch (error) {
        activity.error = problemOf(error);
      }
      activity.step = undefined;
    };
    this.#work.set(sandbox.id, { activity, cancel, ended: perform() });
  }

  /** Forgets the error and the notices of work that has ended. */
  dismiss(id: string): void {
    if (this.#work.get(id)?.activity.step === undefined) this.#work.delete(id);
  }

  async idle(): Promise<void> {
    await Promise.all([...this.#work.values()].map(({ ended }) => ended));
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

function follow(activity: Activity, event: ProgressEvent): void {
  if (event.type === 'notice') activity.notices.push({ message: event.message, hint: event.hint });
  else activity.step = inWords(event);
}
