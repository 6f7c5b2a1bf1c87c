import { lineSplitter } from '../system/process.ts';
import { MAX_LINE_CHARS } from './kinds/adapter.ts';
import type { Parts } from './set-up.ts';
import { Spool } from './spool.ts';
import type { AgentResult, AgentRunOptions } from './types.ts';

const WATCH_INTERVAL_MS = 100;
/** How long an agent may keep running after its result. */
const EXIT_GRACE_MS = 3000;

/** Why we end a run ourselves. `done` leaves the outcome to the agent's own report. */
type StopReason = Pick<AgentResult, 'outcome' | 'text'> | 'done';

/** Runs the agent on one prompt, within its limits. */
export async function runPrompt(
  { adapter, processes, gateway }: Parts,
  prompt: string,
  options: AgentRunOptions,
  mask: (text: string) => string,
): Promise<AgentResult> {
  const listener = adapter.listen((event) => options.onEvent?.(event));
  const lines = lineSplitter(MAX_LINE_CHARS);
  const transcript = options.transcriptPath ? new Spool(options.transcriptPath) : undefined;
  const onStdoutLine = (line: string) => {
    transcript?.write(`${mask(line)}\n`);
    listener.stdout(line);
  };
  const stop = new AbortController();
  const startedAt = performance.now();
  let [printedAt, workingAt] = [startedAt, startedAt];

  const stopReason = (): StopReason | undefined => {
    const { signal, timeoutMs = Infinity, idleTimeoutMs = Infinity } = options;
    const now = performance.now();
    const isOverdue = now - startedAt > timeoutMs;
    // Data from the model also shows that the agent is at work.
    const quietSince = (time: number) => now - Math.max(time, gateway.lastDataAt);
    if (signal?.aborted) return { outcome: 'interrupted', text: 'The agent was interrupted' };
    if (listener.state === 'failed') return 'done';
    if (listener.state === 'answered')
      return quietSince(workingAt) > EXIT_GRACE_MS || isOverdue ? 'done' : undefined;
    if (isOverdue) return { outcome: 'timeout', text: `The agent timed out after ${timeoutMs / 1000} s` };
    if (quietSince(printedAt) > idleTimeoutMs)
      return { outcome: 'silence', text: `The agent was silent for ${idleTimeoutMs / 1000} s` };
    return undefined;
  };
  const watchdog = setInterval(() => {
    if (listener.state === 'working') workingAt = performance.now();
    const reason = stopReason();
    if (reason) stop.abort(reason);
  }, WATCH_INTERVAL_MS);

  try {
    const exit = await processes.supervise(adapter.argv(options), stop.signal, {
      input: prompt,
      onStdout(chunk) {
        printedAt = performance.now();
        for (const line of lines.push(chunk)) onStdoutLine(line);
      },
      onLine(line) {
        printedAt = performance.now();
        listener.stderr(line);
      },
    });
    for (const line of lines.end()) onStdoutLine(line);
    transcript?.write(mask(exit.stderr));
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
