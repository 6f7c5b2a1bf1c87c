import { appendFileSync, closeSync, mkdirSync, openSync } from 'node:fs';
import { dirname } from 'node:path';

const NEWLINE = 0x0a;

/** Splits a stream of bytes into lines. A line beyond the limit is truncated, which bounds the memory used. */
export class LineSplitter {
  readonly #onLine: (line: string) => void;
  readonly #limit: number;
  #parts: Buffer[] = [];
  #size = 0;

  constructor(onLine: (line: string) => void, limitBytes = 8 * 1024 * 1024) {
    this.#onLine = onLine;
    this.#limit = limitBytes;
  }

  write(chunk: Buffer): void {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, start)) {
      this.#keep(chunk.subarray(start, end));
      this.#emit();
      start = end + 1;
    }
    this.#keep(chunk.subarray(start));
  }

  end(): void {
    if (this.#size > 0) this.#emit();
  }

  #keep(bytes: Buffer): void {
    const kept = bytes.subarray(0, this.#limit - this.#size);
    if (kept.length > 0) this.#parts.push(kept);
    this.#size += kept.length;
  }

  #emit(): void {
    const line = Buffer.concat(this.#parts).toString();
    this.#parts = [];
    this.#size = 0;
    this.#onLine(line);
  }
}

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
