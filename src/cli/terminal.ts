import { ExitCode } from '../system/error-codes.ts';
import { explain, KtrdrError } from '../system/errors.ts';
import type { Operation, ProgressEvent } from '../system/operation.ts';
import { type Colour, paint, printable } from './format.ts';
import { serviceLine } from './service-line.ts';

const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** The one owner of stdout, stderr, stdin and Ctrl-C. Results go to stdout, everything else to stderr. */
export class Terminal {
  readonly json: boolean;
  /** The value of `--sandbox`. */
  readonly sandboxName: string | undefined;
  #interrupt: AbortController | undefined;

  constructor(options: { json?: boolean; sandbox?: string }) {
    this.json = options.json ?? false;
    this.sandboxName = options.sandbox;
  }

  /** For library calls: shows their events, and aborts them on Ctrl-C. A second Ctrl-C exits at once. */
  get operation(): Required<Operation> {
    this.#interrupt ??= abortOnSignal();
    return { signal: this.#interrupt.signal, onEvent: (event) => this.show(event) };
  }

  /** Whether a person is there to answer a question. */
  get interactive(): boolean {
    return Boolean(process.stdin.isTTY && process.stderr.isTTY);
  }

  /** The command's result: `value` with `--json`, and otherwise the lines that `render` gives. */
  result(value: unknown, render: () => string[] = () => []): void {
    const lines = this.json ? [JSON.stringify(value, null, 2)] : render();
    if (lines.length > 0) process.stdout.write(`${lines.join('\n')}\n`);
  }

  /** A line of the result, ahead of its end. With `--json` it goes to stderr, to keep stdout one value. */
  print(line: string): void {
    (this.json ? process.stderr : process.stdout).write(`${line}\n`);
  }

  /** A line on stderr. It may hold a container's or an agent's text, so control characters are dropped. */
  log(line: string, colour?: Colour): void {
    const text = printable(line);
    process.stderr.write(`${colour ? paint(colour, text, process.stderr) : text}\n`);
  }

  show(event: ProgressEvent): void {
    switch (event.type) {
      case 'step':
        return this.print(event.message);
      case 'progress':
        return this.log(event.message);
      case 'output':
        return this.log(event.line, 'dim');
      case 'service':
        return this.log(...serviceLine(event));
      case 'notice':
        this.log(`Notice: ${event.message}`, 'yellow');
        if (event.hint) this.log(`  ${event.hint}`);
    }
  }

  /** Reads one line from stdin, piped or not. Undefined at the end of input. */
  async ask(question: string): Promise<string | undefined> {
    const { createInterface } = await import('node:readline');
    const { signal } = this.operation;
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

  /** Returns on a yes, and throws on anything else. */
  async confirm(question: string): Promise<void> {
    if (/^y(es)?$/i.test((await this.ask(`${question} [y/N]`)) ?? '')) return;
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
      controller.signal.aborted ? process.exit(ExitCode.interrupted) : controller.abort(),
    );
  }
  return controller;
}
