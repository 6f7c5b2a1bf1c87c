import type { CodingAgent } from './types.ts';

export interface CheckResult {
  check: string;
  /** `flaky` failed and then passed. `cannot-run` is a program that is missing or not executable. */
  outcome: 'passed' | 'flaky' | 'failed' | 'timed-out' | 'cannot-run';
  status: number;
  output: string;
}

export interface CheckOptions {
  signal?: AbortSignal;
  /** The limit for each check. */
  timeoutMs?: number;
  /** Runs the remaining checks after one has failed. */
  keepGoing?: boolean;
  /** Called before each check starts. */
  onCheck?: (check: string) => void;
}

type Container = Pick<CodingAgent, 'exec'>;

const OUTCOMES: Record<number, CheckResult['outcome']> = {
  0: 'passed',
  126: 'cannot-run',
  127: 'cannot-run',
};

/** Runs the checks in order, in the agent's container. One that fails is run once more. It needs no run. */
export async function runChecks(
  container: Container,
  checks: readonly string[],
  options: CheckOptions = {},
): Promise<CheckResult[]> {
  const results: CheckResult[] = [];
  for (const check of checks) {
    options.onCheck?.(check);
    let result = await runOnce(container, check, options);
    if (result.outcome === 'failed' && (await runOnce(container, check, options)).outcome === 'passed')
      result = { ...result, outcome: 'flaky' };
    results.push(result);
    if (hasFailed(result) && !options.keepGoing) break;
  }
  return results;
}

async function runOnce(container: Container, check: string, options: CheckOptions): Promise<CheckResult> {
  const { signal, timeoutMs } = options;
  const { status, output, timedOut } = await container.exec(check, { signal, timeoutMs });
  return { check, outcome: timedOut ? 'timed-out' : (OUTCOMES[status] ?? 'failed'), status, output };
}

export function hasFailed({ outcome }: CheckResult): boolean {
  return outcome !== 'passed' && outcome !== 'flaky';
}
