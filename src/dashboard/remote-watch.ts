import { listRemoteWork, type RemoteWork } from '../remote/list.ts';

const MAX_AGE_MS = 3000;

/** The hosts' sandboxes and runs, for a page that polls. A host may take seconds to answer, so it is asked between the polls. */
export class RemoteWatch {
  readonly #signal: AbortSignal;
  #work: RemoteWork = { sandboxes: [], runs: [] };
  #refreshing = Promise.resolve();
  #dueAt = 0;

  constructor(signal: AbortSignal) {
    this.#signal = signal;
    void this.refresh();
  }

  read(): RemoteWork {
    if (this.#dueAt <= Date.now()) void this.refresh();
    return this.#work;
  }

  /** One at a time, so that an older answer never replaces a newer one. */
  refresh(): Promise<void> {
    this.#dueAt = Infinity;
    this.#refreshing = this.#refreshing.then(async () => {
      // A host that doesn't answer is part of the result. This is for the abort, and for a damaged record.
      this.#work = await listRemoteWork({ signal: this.#signal }).catch(() => this.#work);
      this.#dueAt = Date.now() + MAX_AGE_MS;
    });
    return this.#refreshing;
  }
}
