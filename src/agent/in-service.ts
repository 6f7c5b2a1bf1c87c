import { randomUUID } from 'node:crypto';
import type { Readable } from 'node:stream';
import { execIn, succeedsIn } from '../docker/exec.ts';
import { engineOf, type Sandbox } from '../sandbox/record/sandbox.ts';
import { runningContainer } from '../sandbox/stack/services.ts';
import { maskAll, secretMask } from '../sandbox/trust/secrets/mask.ts';
import { execResult, stopSignals } from './container/processes.ts';
import type { AgentExecOptions, AgentExecResult } from './types.ts';

// The engine can't stop an exec. So its processes inherit a variable, by which a second exec finds them.
const RUN_MARKED = 'export KTRDR_EXEC="$0"; exec "$@" 2>&1';
const KILL_MARKED =
  'for p in /proc/[0-9]*; do grep -qs "KTRDR_EXEC=$0" "$p/environ" && kill -9 "${p#/proc/}"; done';
const KILL_TIMEOUT_MS = 10_000;
const KEPT_LINES = 1000;

type Options = Omit<AgentExecOptions, 'input'> & { input?: string | Readable };

/** Runs a command in a running service, with its output masked. A time-out or an abort kills what it started. */
export async function runInService(
  sandbox: Sandbox,
  service: string,
  command: string | readonly string[],
  options: Options,
): Promise<AgentExecResult> {
  const engine = engineOf(sandbox);
  const container = await runningContainer(sandbox, service, { signal: options.signal });
  const [mark, mask] = [randomUUID(), secretMask(sandbox)];
  const { stop, timeout } = stopSignals(options);
  const argv = [
    'sh',
    '-c',
    RUN_MARKED,
    mark,
    ...(typeof command === 'string' ? ['sh', '-c', command] : command),
  ];
  const output: string[] = [];
  const onLine = (line: string) => {
    if (output.push(`${line}\n`) > 2 * KEPT_LINES) output.splice(0, KEPT_LINES);
    options.onLine?.(mask(line));
  };
  const { status } = await execIn(engine, container, argv, {
    input: options.input,
    signal: stop,
    onLine,
  }).catch(async (error: unknown) => {
    if (!stop.aborted) throw error;
    await succeedsIn(engine, container, ['sh', '-c', KILL_MARKED, mark], { timeoutMs: KILL_TIMEOUT_MS });
    options.signal?.throwIfAborted();
    return { status: 1 };
  });
  return maskAll(execResult(status, output.join(''), timeout.aborted), mask);
}
