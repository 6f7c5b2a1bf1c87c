import type { Check } from '../project/settings.ts';
import { hasCode, messageOf } from '../system/errors.ts';
import type { CodingAgent } from './types.ts';

export interface CheckResult {
  /** As `checkName` puts it. */
  check: string;
  /**
   * `flaky` failed and then passed. `cannot-run` is a program, script, target or module that is missing, a file that
   * isn't executable, or a service that isn't running.
   */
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
  /** Runs no check twice, for a caller that resets the data before it tries again. */
  once?: boolean;
  /** Called before each check starts. */
  onCheck?: (check: string) => void;
}

type Container = Pick<CodingAgent, 'exec'>;

const OUTCOMES: Record<number, CheckResult['outcome']> = {
  0: 'passed',
  126: 'cannot-run',
  127: 'cannot-run',
};

/** How npm, pnpm, Yarn, Bun, make and Python say that they had nothing to run. They exit as for a failed test. */
const NOTHING_TO_RUN = [
  /^(?:npm (?:error|ERR!)|\W*ERR_PNPM_NO_SCRIPT\W)\s*Missing script: "?([^"\s]+)/im,
  /^(?:error Command|error: Script not found|Usage Error: Couldn't find a script named) "([^"]+)"(?: not found)?\.?$/m,
  /^make\S*: \*\*\* No rule to make target [`']([^']+)'\. +Stop/m,
  /^make\S*: \*\*\* \[.*\] Error 12[67]$/m,
  /^\S*python[\d.]*: No module named (\S+)$/m,
];
/** A test may print the same words, but not as the last thing. */
const LAST_LINES = 15;

/** What a check's runner says is missing: its name, or '' if it gives none. */
export function missingIn(output: string): string | undefined {
  const end = output.trimEnd().split(/\r?\n/).slice(-LAST_LINES).join('\n');
  const match = NOTHING_TO_RUN.map((pattern) => pattern.exec(end)).find(Boolean);
  return match ? (match[1] ?? '') : undefined;
}

/** Runs the checks in order, each in its service or else in the agent's container. One that fails is run once more. */
export async function runChecks(
  container: Container,
  checks: readonly Check[],
  options: CheckOptions = {},
): Promise<CheckResult[]> {
  const results: CheckResult[] = [];
  for (const check of checks) {
    options.onCheck?.(checkName(check));
    let result = await runOnce(container, check, options);
    const mayBeFlaky = result.outcome === 'failed' && !options.once;
    if (mayBeFlaky && (await runOnce(container, check, options)).outcome === 'passed')
      result = { ...result, outcome: 'flaky' };
    results.push(result);
    if (hasFailed(result) && !options.keepGoing) break;
  }
  return results;
}

async function runOnce(container: Container, given: Check, options: CheckOptions): Promise<CheckResult> {
  const { signal, timeoutMs } = options;
  const { run, service } = typeof given === 'string' ? { run: given, service: undefined } : given;
  const check = checkName(given);
  try {
    const { status, output, timedOut } = await container.exec(run, { service, signal, timeoutMs });
    const outcome = OUTCOMES[status] ?? (missingIn(output) === undefined ? 'failed' : 'cannot-run');
    return { check, outcome: timedOut ? 'timed-out' : outcome, status, output };
  } catch (error) {
    if (!hasCode(error, 'unknown-service', 'service-not-running')) throw error;
    return { check, outcome: 'cannot-run', status: 127, output: messageOf(error) };
  }
}

/** A check as records, reports and prompts show it. */
export function checkName(check: Check): string {
  return typeof check === 'string' ? check : `${check.run} (in service ${check.service})`;
}

export function hasFailed({ outcome }: CheckResult): boolean {
  return outcome !== 'passed' && outcome !== 'flaky';
}
