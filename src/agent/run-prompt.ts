import { KtrdrError } from '../system/errors.ts';
import { lineSplitter } from '../system/process.ts';
import { MAX_LINE_CHARS, type Report } from './kinds/kind.ts';
import { isTransient } from './models/failure.ts';
import { Meter } from './relay/meter.ts';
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
  { kind, place, processes, gateway, inbox }: Parts,
  prompt: string,
  options: AgentRunOptions,
  mask: (text: string) => string,
): Promise<AgentResult> {
  if (options.schema && !kind.supports?.includes('schema') && kind.id !== 'command') {
    const hint = "Leave out the schema, and have the agent report with 'stack verdict'.";
    throw new KtrdrError('usage', `${kind.title} has no structured output`, { hint });
  }
  const maxTurns = kind.supports?.includes('maxTurns') ? undefined : options.maxTurns;
  const meter = (gateway.meter = new Meter({ ...options, maxTurns }));
  inbox.verdict = undefined;
  const listener = kind.listen((event) => options.onEvent?.(event));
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
    const quietSince = (time: number) => now - Math.max(time, meter.lastDataAt);
    if (signal?.aborted) return { outcome: 'interrupted', text: 'The agent was interrupted' };
    if (listener.hasAnswered) return quietSince(workingAt) > EXIT_GRACE_MS || isOverdue ? 'done' : undefined;
    if (meter.isBlocked) return meter.failure;
    if (isOverdue) return { outcome: 'timeout', text: `The agent timed out after ${timeoutMs / 1000} s` };
    if (quietSince(printedAt) > idleTimeoutMs)
      return { outcome: 'silence', text: `The agent was silent for ${idleTimeoutMs / 1000} s` };
    return undefined;
  };
  const watchdog = setInterval(() => {
    if (!listener.hasAnswered) workingAt = performance.now();
    const reason = stopReason();
    if (reason) stop.abort(reason);
  }, WATCH_INTERVAL_MS);

  try {
    const exit = await processes.supervise(kind.argv(options, place), stop.signal, {
      input: prompt,
      onStdout(chunk) {
        printedAt = performance.now();
        for (const line of lines.push(chunk)) onStdoutLine(line);
      },
      onLine(line) {
        printedAt = performance.now();
        listener.stderr?.(line);
      },
    });
    for (const line of lines.end()) onStdoutLine(line);
    transcript?.write(mask(exit.stderr));
    await gateway.drain();
    const reason = stop.signal.reason as StopReason | undefined;
    const report = typeof reason === 'object' ? reason : listener.report(exit);
    const durationMs = Math.round(performance.now() - startedAt);
    const turns = meter.calls || undefined;
    return { turns, ...withCause(report, meter), ...meter.spent, verdict: inbox.verdict, durationMs };
  } finally {
    clearInterval(watchdog);
    transcript?.close();
  }
}

/** Each agent has its own words for an API's error, and some exit 0 after one. The gateway saw the real cause. */
function withCause(report: Report, { failure }: Meter): Report {
  if (!failure || report.outcome === 'interrupted') return report;
  return report.outcome === 'success' && isTransient(failure) ? report : failure;
}
