import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { constants } from 'node:os';
import { stripVTControlCharacters } from 'node:util';
import { eventually } from './eventually.ts';

export interface RunOptions {
  cwd?: string;
  /** Added to the world's variables. `undefined` removes one. */
  env?: NodeJS.ProcessEnv;
  input?: string;
}

export interface Result {
  /** The exit code, or 128 + the signal's number. */
  status: number;
  stdout: string;
  stderr: string;
  /** stdout as JSON. Reading it throws unless stdout is exactly one JSON value. */
  readonly json: unknown;
}

/** A running program, in its own process group. */
export class Running {
  stdout = '';
  stderr = '';
  ended = false;
  readonly child: ChildProcessWithoutNullStreams;
  readonly result: Promise<Result>;

  constructor(program: string, args: readonly string[], { cwd, env, input }: RunOptions) {
    this.child = spawn(program, args, { cwd, env, detached: true });
    this.child.stdout.setEncoding('utf8').on('data', (text) => (this.stdout += text));
    this.child.stderr.setEncoding('utf8').on('data', (text) => (this.stderr += text));
    this.child.stdin.on('error', () => {});
    if (input !== undefined) this.child.stdin.end(input);
    this.result = new Promise((resolve, reject) => {
      this.child.once('error', reject).once('close', (code, signal) => {
        this.ended = true;
        resolve(resultOf(code ?? 128 + (signal ? constants.signals[signal] : 0), this.stdout, this.stderr));
      });
    });
  }

  /** Both streams, without colours. */
  get output(): string {
    return stripVTControlCharacters(this.stdout + this.stderr);
  }

  waitFor(expected: string | RegExp, timeoutMs?: number): Promise<void> {
    return eventually(() => {
      if (typeof expected === 'string' ? this.output.includes(expected) : expected.test(this.output)) return;
      throw new Error(`${expected} was not printed. The output:\n${this.output}`);
    }, timeoutMs);
  }

  type(text: string): void {
    this.child.stdin.write(text);
  }

  /** Signals only the program, as `kill` does. */
  kill(signal: NodeJS.Signals = 'SIGKILL'): Promise<Result> {
    this.child.kill(signal);
    return this.result;
  }

  /** Signals its children too, as Ctrl-C does. */
  killGroup(signal: NodeJS.Signals = 'SIGKILL'): Promise<Result> {
    try {
      if (this.child.pid && !this.ended) process.kill(-this.child.pid, signal);
    } catch {
      // The group ended just now.
    }
    return this.result;
  }
}

/** Returns the result, and throws if the command failed. */
export function succeeded(result: Result, command: readonly string[]): Result {
  if (result.status === 0) return result;
  throw new Error(`${command.join(' ')} exited ${result.status}:\n${result.stdout}${result.stderr}`);
}

/** Quotes text as one shell word. */
export function quote(text: string): string {
  return `'${text.replaceAll("'", `'\\''`)}'`;
}

function resultOf(status: number, stdout: string, stderr: string): Result {
  // Not enumerable, so that matchers can print a result whose stdout is plain text.
  return Object.defineProperty({ status, stdout, stderr }, 'json', {
    get: () => JSON.parse(stdout),
  }) as Result;
}
