import { ExitCode } from '../system/error-codes.ts';
import { explain, KtrdrError } from '../system/errors.ts';
import {
  HUNG_UP,
  type Operation,
  type ProgressEvent,
  type ServiceProgress,
  withoutRepeatedNotices,
} from '../system/operation.ts';
import { type Colour, paint, printable } from './format.ts';
import type { LiveLine } from './live-line.ts';

const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

const SERVICE_STYLES: Record<ServiceProgress, [mark: string, label: string, colour: Colour]> = {
  waiting: ['·', 'waiting', 'dim'],
  starting: ['·', 'starting', 'dim'],
  restarting: ['↻', 'restarting', 'yellow'],
  ready: ['✓', 'ready', 'green'],
  unverified: ['✓', 'running, not verified', 'yellow'],
  completed: ['✓', 'completed', 'green'],
  failed: ['✗', 'failed', 'red'],
};

/** Owns stdout, stderr, stdin and Ctrl-C. Results go to stdout, everything else to stderr. */
export class Terminal {
  readonly json: boolean;
  /** The value of `--sandbox`. */
  readonly sandboxName: string | undefined;
  #interrupt: AbortController | undefined;
  #live: LiveLine | undefined;
  /** What the gate is waiting for, by service. */
  readonly #awaited = new Map<string, string>();
  readonly #events = withoutRepeatedNotices({ onEvent: (event) => this.#render(event) });

  constructor(options: { json?: boolean; sandbox?: string }) {
    this.json = options.json ?? false;
    this.sandboxName = options.sandbox;
  }

  /** Options for a library call: prints its events, and aborts it on Ctrl-C. A second Ctrl-C exits at once. */
  get operation(): Required<Operation> {
    this.#interrupt ??= abortOnSignal();
    return { signal: this.#interrupt.signal, onEvent: (event) => this.show(event) };
  }

  /** Whether stdin and stderr are terminals, so that the user can be prompted. */
  get interactive(): boolean {
    return Boolean(process.stdin.isTTY && process.stderr.isTTY);
  }

  /** Runs a command with a live line for its long steps, if stderr is a terminal. It must print only through this class. */
  async withLiveProgress(work: () => Promise<void>): Promise<void> {
    const { LiveLine } = await import('./live-line.ts');
    if (process.stderr.isTTY && process.env.TERM !== 'dumb') this.#live = new LiveLine(process.stderr);
    try {
      await work();
    } finally {
      this.#live?.stop();
      this.#live = undefined;
    }
  }

  /** Prints the command's result: `value` with `--json`, and otherwise the lines that `render` returns. */
  result(value: unknown, render: () => string[] = () => []): void {
    const lines = this.json ? [JSON.stringify(value, null, 2)] : render();
    this.#live?.update('');
    if (lines.length > 0) process.stdout.write(`${lines.join('\n')}\n`);
  }

  /** Prints a line of the result early. With `--json` it goes to stderr, so that stdout stays one JSON value. */
  print(line: string): void {
    this.#live?.erase();
    (this.json ? process.stderr : process.stdout).write(`${line}\n`);
  }

  /** Prints to stderr. The text may come from a container or an agent, so control characters are removed. */
  log(line: string, colour?: Colour): void {
    const text = printable(line);
    this.#live?.erase();
    process.stderr.write(`${colour ? paint(colour, text, process.stderr) : text}\n`);
  }

  /** Prints a library event. Each notice is printed once in a command. */
  show(event: ProgressEvent): void {
    this.#events.onEvent?.(event);
  }

  #render(event: ProgressEvent): void {
    switch (event.type) {
      case 'step':
        this.#live?.begin('working');
        return this.print(event.message);
      case 'progress':
        if (this.#live && event.isUpdate) return this.#live.update(event.message);
        this.#live?.begin('working');
        return this.log(event.message);
      case 'output':
        return this.log(event.line, 'dim');
      case 'service': {
        const [mark, label, colour] = SERVICE_STYLES[event.state];
        const detail = event.detail ? ` (${event.detail})` : '';
        if (this.#live && this.#showsAwaited(event.service, event.state, label + detail)) return;
        return this.log(`  ${mark} ${event.service}: ${label}${detail}`, colour);
      }
      case 'notice':
        this.log(`Notice: ${event.message}`, 'yellow');
        if (event.hint) this.log(`  ${event.hint}`);
    }
  }

  /** Keeps the services that aren't ready yet in the live line. Returns whether that is all there is to show. */
  #showsAwaited(service: string, state: ServiceProgress, text: string): boolean {
    const isUnderWay = state === 'waiting' || state === 'starting';
    if (isUnderWay || state === 'restarting') this.#awaited.set(service, `${service}: ${text}`);
    else this.#awaited.delete(service);
    this.#live?.update([...this.#awaited.values()].join(', '));
    return isUnderWay;
  }

  /** Reads one line from stdin, piped or not. Returns undefined at the end of input. */
  async ask(question: string): Promise<string | undefined> {
    const { createInterface } = await import('node:readline');
    const { signal } = this.operation;
    this.#live?.update('');
    process.stderr.write(`${printable(question)} `);
    const input = createInterface({ input: process.stdin, terminal: false, signal });
    const answer = await new Promise<string | undefined>((resolve) => {
      input.once('line', resolve).once('close', () => resolve(undefined));
    });
    input.close();
    if (answer === undefined || !process.stdin.isTTY) process.stderr.write('\n');
    signal.throwIfAborted();
    return answer?.trim();
  }

  async agrees(question: string): Promise<boolean> {
    return /^y(es)?$/i.test((await this.ask(`${question} [y/N]`)) ?? '');
  }

  /** Asks a yes/no question, and throws unless the answer is yes. */
  async confirm(question: string): Promise<void> {
    if (await this.agrees(question)) return;
    const hint = 'Answer y to go ahead, or add --force to skip the question.';
    throw new KtrdrError('declined', 'Aborted: nothing was changed', { hint });
  }

  /** The one place where an error becomes a message and an exit code. */
  fail(thrown: unknown): void {
    const { code, message, hint, exitCode } = explain(thrown);
    if (this.json) this.result({ error: { code, message, hint } });
    const [headline, ...details] = message.split('\n');
    this.log(`Error: ${headline}`, 'red');
    for (const line of [...details, hint]) this.log(line);
    if (process.env.KTRDR_DEBUG && thrown instanceof Error) this.log(thrown.stack ?? '', 'dim');
    process.exitCode = exitCode;
  }
}

function abortOnSignal(): AbortController {
  const controller = new AbortController();
  for (const name of STOP_SIGNALS) {
    process.on(name, () =>
      controller.signal.aborted
        ? process.exit(ExitCode.interrupted)
        : controller.abort(name === 'SIGHUP' ? HUNG_UP : undefined),
    );
  }
  return controller;
}
