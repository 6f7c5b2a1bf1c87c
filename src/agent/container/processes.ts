import { setTimeout as sleep } from 'node:timers/promises';
import { type ExecTarget, execAsCommand, wasPaused } from '../../docker/isolated-container.ts';
import { setPaused } from '../../docker/pause.ts';
import { KtrdrError } from '../../system/errors.ts';
import { type Command, type RunOptions, type RunResult, run, timerMs } from '../../system/process.ts';
import type { AgentExecOptions, AgentExecResult } from '../types.ts';
import { Activity } from './activity.ts';

// Killing a `docker exec` client leaves its process running. `kill -1` reaches every other process of the
// agent's user at once, however it detached itself. The trap lets this shell outlive a SIGINT.
const RUN_THEN_KILL_ALL = 'trap : INT; "$@"; status=$?; kill -9 -1 2>/dev/null; exit $status';
const INTERRUPT_GRACE_MS = 3000;
const SIGNAL_TIMEOUT_MS = 20_000;
const EXEC_ATTEMPTS = 5;

type Streams = Pick<RunOptions, 'input' | 'onLine' | 'onStdout'>;

/** The agent's processes in a running container. */
export class Processes {
  readonly #target: ExecTarget;
  readonly #activity: Activity;
  readonly #canPause: boolean;
  /** Ends the container, and all that runs in it. */
  readonly close: () => Promise<void>;
  /** Runs before each of the agent's commands. */
  prepare: () => Promise<void> = async () => {};
  #busy = false;
  #pause: { cancel: AbortController; ended: Promise<unknown> } | undefined;

  constructor(target: ExecTarget, sandbox: { id: string; canPause: boolean }, close: () => Promise<void>) {
    this.#target = target;
    this.#canPause = sandbox.canPause;
    // One of our scripts may have run a git filter of the agent's, which can leave a process behind.
    const killAll = () => this.#run(signalCommand('KILL'), { timeoutMs: SIGNAL_TIMEOUT_MS });
    this.#activity = new Activity(sandbox.id, async () => sandbox.canPause || killAll());
    this.close = async () => {
      await this.#cancelPause();
      await close();
    };
  }

  /** For the commands that start from now on. */
  setVariables(env: Record<string, string>): void {
    this.#target.env = env;
  }

  /** Pauses the container during `work`. An interrupt or `close` aborts that, since a paused process can't end. */
  async whilePaused<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    if (!this.#canPause) {
      const hint =
        "Finish without it: a run rebuilds the stack before it verifies the work. Otherwise, ask the user to run 'ktrdr sandbox up --build'.";
      throw new KtrdrError('pause-unsupported', "This engine can't pause the agent, so nothing was rebuilt", {
        hint,
      });
    }
    const cancel = new AbortController();
    const { engine, container } = this.#target;
    const done = setPaused(engine, container, true).then(() =>
      work(cancel.signal).finally(() => setPaused(engine, container, false)),
    );
    this.#pause = { cancel, ended: Promise.allSettled([done]) };
    return done;
  }

  async #cancelPause(): Promise<void> {
    this.#pause?.cancel.abort();
    await this.#pause?.ended;
  }

  /** Runs one of our own short scripts, alongside whatever else is running. */
  async script(argv: readonly string[], options?: RunOptions): Promise<RunResult> {
    const result = await this.#exec(['sh', ...argv], options);
    if (result.status !== 0) await this.#expectAlive('0');
    return result;
  }

  /** Runs the agent's code, and ends all that it started. `stop` interrupts it, and soon after kills it. */
  supervise(argv: readonly string[], stop: AbortSignal, streams: Streams): Promise<RunResult> {
    return this.#exclusively(async () => {
      const running = this.#exec(['sh', '-c', RUN_THEN_KILL_ALL, 'ktrdr', ...argv], streams);
      let interrupting: Promise<void> | undefined;
      const interrupt = () => (interrupting = this.#interrupt(running));
      if (stop.aborted) void interrupt();
      stop.addEventListener('abort', interrupt);
      const result = await running.finally(() => stop.removeEventListener('abort', interrupt));
      // A signal still on its way would hit the next command.
      await interrupting;
      // The shell that cleans up may have been killed itself, or the whole container.
      if (result.status !== 0) await this.#expectAlive('KILL');
      return result;
    });
  }

  /** Lets the caller run a program on its own stdin and stdout, and then ends all that it started. */
  interact(
    argv: readonly string[],
    tty: boolean,
    attach: (command: Command) => Promise<void>,
  ): Promise<void> {
    return this.#exclusively(async () => {
      await this.#activity.during(() => attach(execAsCommand(this.#target, argv, tty)));
      await this.#expectAlive('KILL');
    });
  }

  async #exclusively<T>(work: () => Promise<T>): Promise<T> {
    if (this.#busy) {
      const hint = 'Await the earlier call first.';
      throw new KtrdrError('agent-busy', 'The coding agent container runs one command at a time', { hint });
    }
    this.#busy = true;
    return this.prepare()
      .then(work)
      .finally(() => (this.#busy = false));
  }

  /** SIGINT comes first, so that a program can finish the file that it is writing. */
  async #interrupt(running: Promise<unknown>): Promise<void> {
    const ended = Promise.allSettled([running]).then(() => true);
    for (const signal of ['INT', 'KILL', 'KILL']) {
      await this.#cancelPause();
      await this.#signalAll(signal);
      if (await Promise.race([ended, sleep(INTERRUPT_GRACE_MS, false, { ref: false })])) return;
    }
    await this.close();
  }

  async #expectAlive(signal: '0' | 'KILL'): Promise<void> {
    if (await this.#signalAll(signal)) return;
    await this.close();
    throw new KtrdrError('agent-container-lost', `The container ${this.#target.container} has ended`, {
      hint: 'It was removed, or ran out of memory or processes. Unless the sandbox was destroyed, repeat the command: its commits are kept.',
    });
  }

  /** Returns whether the container could be reached. */
  async #signalAll(signal: string): Promise<boolean> {
    const result = await this.#exec(signalCommand(signal), { timeoutMs: SIGNAL_TIMEOUT_MS }).catch(
      () => undefined,
    );
    return result?.status === 0;
  }

  /** Another command may pause the container just as the exec begins. */
  async #exec(argv: readonly string[], options?: RunOptions): Promise<RunResult> {
    for (let attempt = 1; ; attempt++) {
      await this.#pause?.ended;
      const result = await this.#activity.during(() => this.#run(argv, options));
      if (attempt === EXEC_ATTEMPTS || !wasPaused(result)) return result;
    }
  }

  #run(argv: readonly string[], options?: RunOptions): Promise<RunResult> {
    return run({ ...execAsCommand(this.#target, argv), detached: true }, options);
  }
}

function signalCommand(signal: string): string[] {
  return ['sh', '-c', `kill -${signal} -1; true`];
}

const OUTPUT_CHARS = 64 * 1024;

export async function runCommand(
  processes: Processes,
  command: string | readonly string[],
  options: AgentExecOptions,
): Promise<AgentExecResult> {
  const { signal, input, onLine } = options;
  signal?.throwIfAborted();
  // Docker carries stdout and stderr separately, which would lose their order.
  const script = typeof command === 'string' ? [`exec 2>&1\n${command}`] : ['"$@" 2>&1', 'sh', ...command];
  const { stop, timeout } = stopSignals(options);
  const streams = { input, onLine: (line: string) => onLine?.(line) };
  const { status, stdout, stderr } = await processes.supervise(['sh', '-c', ...script], stop, streams);
  signal?.throwIfAborted();
  return execResult(status, stdout + stderr, timeout.aborted);
}

/** `stop` follows both the caller's signal and the time limit. */
export function stopSignals({
  signal,
  timeoutMs = Infinity,
}: Pick<AgentExecOptions, 'signal' | 'timeoutMs'>): Record<'stop' | 'timeout', AbortSignal> {
  const timeout = AbortSignal.timeout(Math.ceil(timerMs(timeoutMs)));
  return { timeout, stop: AbortSignal.any(signal ? [signal, timeout] : [timeout]) };
}

export function execResult(status: number, output: string, timedOut: boolean): AgentExecResult {
  // A program may exit 0 when it is interrupted. 124 is the status that `timeout` uses.
  return { status: timedOut ? 124 : status, output: output.slice(-OUTPUT_CHARS), timedOut };
}
