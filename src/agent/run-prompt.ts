import type { Processes } from './container/processes.ts';
import type { Adapter, Listener } from './kinds/adapter.ts';
import type { ModelGateway } from './relay/model-gateway.ts';
import { LineSplitter, Spool } from './streams.ts';
import type { AgentResult, AgentRunOptions } from './types.ts';

const WATCH_INTERVAL_MS = 100;
/** How long an agent may linger after its result. */
const EXIT_GRACE_MS = 3000;

export interface Runner {
  adapter: Adapter;
  processes: Pick<Processes, 'supervise'>;
  gateway: Pick<ModelGateway, 'heardAt' | 'retryAfterMs'>;
}

/** Why we end a run ourselves. `over` leaves the outcome to what the agent has said. */
type Halt = Pick<AgentResult, 'outcome' | 'text'> | 'over';

interface Watched {
  state: Listener['state'];
  runningMs: number;
  quietMs: number;
  /** Since the agent's result, or the model's last word if that came later. */
  lingeringMs: number;
}

/** Runs the agent on one prompt, within its limits. */
export async function runPrompt(
  runner: Runner,
  prompt: string,
  options: AgentRunOptions,
): Promise<AgentResult> {
  const { adapter, processes, gateway } = runner;
  const listener = adapter.listen((event) => options.onEvent?.(event));
  const lines = new LineSplitter((line) => listener.stdout(line));
  const transcript = options.transcriptPath ? new Spool(options.transcriptPath) : undefined;
  const stop = new AbortController();
  const startedAt = performance.now();
  let [printedAt, workingAt] = [startedAt, startedAt];

  const watchdog = setInterval(() => {
    const now = performance.now();
    if (listener.state === 'working') workingAt = now;
    const halt = reasonToHalt(options, {
      state: listener.state,
      runningMs: now - startedAt,
      quietMs: now - Math.max(printedAt, gateway.heardAt),
      lingeringMs: now - Math.max(workingAt, gateway.heardAt),
    });
    if (halt) stop.abort(halt);
  }, WATCH_INTERVAL_MS);

  try {
    const exit = await processes.supervise(adapter.argv(options), stop.signal, {
      input: prompt,
      onStdout(chunk) {
        printedAt = performance.now();
        transcript?.write(chunk);
        lines.write(chunk);
      },
      onLine(line) {
        printedAt = performance.now();
        listener.stderr(line);
      },
    });
    lines.end();
    transcript?.write(exit.stderr);
    const halt = stop.signal.reason as Halt | undefined;
    const report = {
      ...listener.report(exit),
      ...(typeof halt === 'object' && { ...halt, structured: undefined }),
    };
    const mustWait = report.outcome === 'rate-limited' || report.outcome === 'overloaded';
    const durationMs = Math.round(performance.now() - startedAt);
    return { ...report, durationMs, retryAfterMs: mustWait ? gateway.retryAfterMs : undefined };
  } finally {
    clearInterval(watchdog);
    transcript?.close();
  }
}

function reasonToHalt(
  options: AgentRunOptions,
  { state, runningMs, quietMs, lingeringMs }: Watched,
): Halt | undefined {
  const { signal, timeoutMs = Infinity, idleTimeoutMs = Infinity } = options;
  if (signal?.aborted) return { outcome: 'interrupted', text: 'The agent was interrupted' };
  if (state === 'doomed') return 'over';
  if (state === 'answered') return lingeringMs > EXIT_GRACE_MS || runningMs > timeoutMs ? 'over' : undefined;
  if (runningMs > timeoutMs)
    return { outcome: 'timeout', text: `The agent timed out after ${timeoutMs / 1000} s` };
  if (quietMs > idleTimeoutMs)
    return { outcome: 'silence', text: `The agent was silent for ${idleTimeoutMs / 1000} s` };
  return undefined;
}
