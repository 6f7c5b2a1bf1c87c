import { appendFileSync, closeSync, mkdirSync, openSync } from 'node:fs';
import { dirname } from 'node:path';

/**
 * Appends a stream's bytes to a private file. Writes block, so a fast source can't fill our memory.
 * They come from an event handler, where nothing would catch an error, so `close` throws it instead.
 */
export class Spool {
  readonly #file: number;
  #failure: unknown;

  constructor(path: string) {
    mkdirSync(dirname(path), { recursive: true });
    this.#file = openSync(path, 'a', 0o600);
  }

  readonly write = (data: Uint8Array | string): void => {
    try {
      if (!this.#failure) appendFileSync(this.#file, data);
    } catch (error) {
      this.#failure = error;
    }
  };

  readonly close = (): void => {
    closeSync(this.#file);
    if (this.#failure) throw this.#failure;
  };
}
