import { paint, printable } from './format.ts';

const FRAMES = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const FRAME_MS = 120;
/** A step that is over sooner needs no line. */
const DELAY_MS = 400;
const UP_AND_ERASE = '\x1b[1A\r\x1b[2K';
const [SAVE_CURSOR, RESTORE_CURSOR] = ['\x1b7', '\x1b8'];

/**
 * One line on a terminal that shows what is under way, and for how long. It stays above the cursor, so that a
 * program which asks for a passphrase keeps its own line.
 */
export class LiveLine {
  readonly #stream: NodeJS.WriteStream;
  readonly #timer = setInterval(() => this.#draw(), FRAME_MS).unref();
  #text = '';
  #since = Date.now();
  #isShown = false;

  constructor(stream: NodeJS.WriteStream) {
    this.#stream = stream;
  }

  /** Starts a step, and its clock. Empty text hides the line. */
  begin(text: string): void {
    this.#since = Date.now();
    this.update(text);
  }

  update(text: string): void {
    this.#text = printable(text).replace(/\s+/g, ' ').trim();
    if (this.#text === '') this.erase();
  }

  /** Call it before anything else is printed. The line comes back below that. */
  erase(): void {
    if (this.#isShown) this.#stream.write(UP_AND_ERASE);
    this.#isShown = false;
  }

  stop(): void {
    clearInterval(this.#timer);
    this.erase();
  }

  #draw(): void {
    const elapsed = Date.now() - this.#since;
    if (this.#text === '' || elapsed < DELAY_MS) return;
    const frame = FRAMES.charAt(Math.floor(elapsed / FRAME_MS) % FRAMES.length);
    // A line that wraps could not be erased.
    const text = `${frame} ${Math.floor(elapsed / 1000)}s ${this.#text}`.slice(
      0,
      (this.#stream.columns || 80) - 1,
    );
    const line = paint('cyan', text, this.#stream);
    this.#stream.write(this.#isShown ? SAVE_CURSOR + UP_AND_ERASE + line + RESTORE_CURSOR : `${line}\n`);
    this.#isShown = true;
  }
}
