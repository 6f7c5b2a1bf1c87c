import { timerMs } from '../system/process.ts';
import type { Processes } from './processes.ts';
import type { AgentExecOptions, AgentExecResult } from './types.ts';

const OUTPUT_CHARS = 64 * 1024;

export async function runCommand(
  processes: Processes,
  command: string | readonly string[],
  { signal, timeoutMs = Infinity, input, onLine }: AgentExecOptions,
): Promise<AgentExecResult> {
  signal?.throwIfAborted();
  // Docker carries stdout and stderr apart, which would lose their order.
  const argv = [
    'sh',
    '-c',
    ...(typeof command === 'string' ? [`exec 2>&1\n${command}`] : ['"$@" 2>&1', 'sh', ...command]),
  ];
  const stop = new AbortController();
  const halt = () => stop.abort();
  const timer = setTimeout(halt, timerMs(timeoutMs));
  signal?.addEventListener('abort', halt);
  try {
    const streams = { input, onLine: (line: string) => onLine?.(line) };
    const { status, stdout, stderr } = await processes.supervise(argv, stop.signal, streams);
    signal?.throwIfAborted();
    const timedOut = stop.signal.aborted;
    // A program may answer our interrupt by exiting 0. 124 is what `timeout` gives.
    return { status: timedOut ? 124 : status, output: (stdout + stderr).slice(-OUTPUT_CHARS), timedOut };
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', halt);
  }
}
