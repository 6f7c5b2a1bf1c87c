import { memoryByContainer } from '../docker/containers.ts';
import type { Operation } from '../system/operation.ts';
import { engineOf, type Sandbox } from './record/sandbox.ts';

const MAX_AGE_MS = 5000;

/** Containers' memory for a caller that polls. Measuring is slow, so it happens between the calls. */
export class MemoryGauge {
  readonly #engines = new Map<string, { bytes: Map<string, number>; dueAt: number }>();
  readonly #operation: Operation;

  constructor(operation: Operation) {
    this.#operation = operation;
  }

  /** The bytes that a running container of the sandbox used at the last measurement, if there was one. */
  read(sandbox: Sandbox, container: string): number | undefined {
    const key = JSON.stringify(engineOf(sandbox));
    const { bytes, dueAt } = this.#engines.get(key) ?? { bytes: new Map<string, number>(), dueAt: 0 };
    if (dueAt <= Date.now()) {
      this.#engines.set(key, { bytes, dueAt: Infinity });
      void memoryByContainer(engineOf(sandbox), this.#operation)
        // The sandbox's status already reports an engine that doesn't answer.
        .catch(() => new Map<string, number>())
        .then((measured) => this.#engines.set(key, { bytes: measured, dueAt: Date.now() + MAX_AGE_MS }));
    }
    return bytes.get(container);
  }
}
