// Another command may pause the agent's container while Docker resolves a path in the folder, and an exec would fail
// meanwhile. Where the engine can't pause, that command goes ahead only while the container runs nothing.
import { agentActiveLockName, writersLockName } from '../../sandbox/record/agent.ts';
import { tryLock, withLock } from '../../system/lock.ts';

export class Activity {
  readonly #id: string;
  readonly #killLeftovers: () => Promise<unknown>;
  #running = 0;
  #release: (() => void) | undefined;

  constructor(sandboxId: string, killLeftovers: () => Promise<unknown>) {
    this.#id = sandboxId;
    this.#killLeftovers = killLeftovers;
  }

  /** Waits for any such pause to end, and counts the container as active during `work`. */
  async during<T>(work: () => Promise<T>): Promise<T> {
    await withLock(writersLockName(this.#id), {}, () => {
      this.#running++;
      this.#release ??= tryLock(agentActiveLockName(this.#id));
    });
    try {
      return await work();
    } finally {
      await withLock(writersLockName(this.#id), {}, async () => {
        if (--this.#running > 0) return;
        await this.#killLeftovers().catch(() => {});
        this.#release?.();
        this.#release = undefined;
      });
    }
  }
}
