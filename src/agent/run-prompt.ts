import { lineSplitter } from '../system/process.ts';
import type { Processes } from './container/processes.ts';
import { type Adapter, type Listener, MAX_LINE_CHARS } from './kinds/adapter.ts';
import type { ModelGateway } from './relay/model-gateway.ts';
import { Spool } from './spool.ts';
import type { AgentResult, AgentRunOptions } from './types.ts';

const WATCH_INTERVAL_MS = 100;
/** How long an agent may keep running after its result. */
const EXIT_GRACE_MS = 3000;

export interface Runner {
  adapter: Adapter;
  processes: Pick<Processes, 'supervise'>;
  gateway: Pick<ModelGateway, 'lastDataAt' | 'retryAfterMs'>;
}

/** Why we end a run ourselves. `done` leaves the outcome to the agent's own report. */
type StopReason = Pick<AgentResult, 'outcome' | 'text'> | 'done';

interface Timings {
  state: Listener['state'];
  runningMs: number;
  quietMs: number;
  /** Since the agent's result, or the model's last data if that came later. */
  sinceResultMs: number;
}

/** Runs the agent on one prompt, within its limits. */
export async function runPrompt(
  runner: Runner,
  prompt: string,
  options: AgentRunOptions,
): Promise<AgentResult> {
  const { adapter, processes, gateway } = runner;
  const listener = adapter.listen((event) => options.onEvent?.(event));
  const lines = lineSplitter(MAX_LINE_CHARS);
  const transcript = options.transcriptPath ? new Spool(options.transcriptPath) : undefined;
  const stop = new AbortController();
  const startedAt = performance.now();
  let [printedAt, workingAt] = [startedAt, startedAt];

  const watchdog = setInterval(() => {
    const now = performance.now();
    if (listener.state === 'working') workingAt = now;
    const reason = stopReason(options, {
      state: listener.state,
      runningMs: now - startedAt,
      quietMs: now - Math.max(printedAt, gateway.lastDataAt),
      sinceResultMs: now - Math.max(workingAt, gateway.lastDataAt),
    });
    if (reason) stop.abort(reason);
  }, WATCH_INTERVAL_MS);

  try {
    const exit = await processes.supervise(adapter.argv(options), stop.signal, {
      input: prompt,
      onStdout(chunk) {
        printedAt = performance.now();
        transcript?.write(chunk);
        for (const line of lines.push(chunk)) listener.stdout(line);
      },
      onLine(line) {
        printedAt = performance.now();
        listener.stderr(line);
      },
    });
    for (const line of lines.end()) listener.stdout(line);
    transcript?.write(exit.stderr);
    const reason = stop.signal.reason as StopReason | undefined;
    const report = {
      ...listener.report(exit),
      ...(typeof reason === 'object' && { ...reason, structured: undefined }),
    };
    const mustWait = report.outcome === 'rate-limited' || report.outcome === 'overloaded';
    const durationMs = Math.round(performance.now() - startedAt);
    return { ...report, durationMs, retryAfterMs: mustWait ? gateway.retryAfterMs : undefined };
  } finally {
    clearInterval(watchdog);
    transcript?.close();
  }
}

function stopReason(
  options: AgentRunOptions,
  { state, runningMs, quietMs, sinceResultMs }: Timings,
): StopReason | undefined {
  const { signal, timeoutMs = Infinity, idleTimeoutMs = Infinity } = options;
  if (signal?.aborted) return { outcome: 'interrupted', text: 'The agent was interrupted' };
  if (state === 'failed') return 'done';
  if (state === 'answered')
    return sinceResultMs > EXIT_GRACE_MS || runningMs > timeoutMs ? 'done' : undefined;
  if (runningMs > timeoutMs)
    return { outcome: 'timeout', text: `The agent timed out after ${timeoutMs / 1000} s` };
  if (quietMs > idleTimeoutMs)
    return { outcome: 'silence', text: `The agent was silent for ${idleTimeoutMs / 1000} s` };
  return undefined;
}
