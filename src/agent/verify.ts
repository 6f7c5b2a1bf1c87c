import type { Sandbox } from '../sandbox/record/sandbox.ts';
import { trustedSettingsOf } from '../sandbox/record/settings.ts';
import { type UpOptions, up } from '../sandbox/up.ts';
import { notice, progress } from '../system/operation.ts';
import { type CheckResult, hasFailed, runChecks } from './checks.ts';
import { CodingAgentContainer } from './coding-agent.ts';
import { runInService } from './in-service.ts';
import type { CodingAgent } from './types.ts';

export interface VerifyOptions extends Omit<UpOptions, 'build' | 'wait'> {
  /** The limit for `agent.setup` and for each check. None by default. */
  checkTimeoutMs?: number;
}

export interface VerifyReport {
  ok: boolean;
  checks: CheckResult[];
}

/**
 * Brings the stack up from the sandbox's files, and runs every check where a run would. Its data and its trust stay as
 * they are. A failed gate or `agent.setup` throws, and a failed check is part of the report.
 */
export async function verify(given: Sandbox, options: VerifyOptions = {}): Promise<VerifyReport> {
  const { signal, checkTimeoutMs: timeoutMs } = options;
  const { checks } = await trustedSettingsOf(given);
  if (checks.length === 0) {
    const hint = "'ktrdr doctor --write' adds those that it finds in the project's files.";
    notice(options, {
      code: 'no-checks',
      subject: 'checks',
      message: 'There are no checks, so only the gate is verified',
      hint,
    });
  }
  const container = checks.some((check) => typeof check === 'string')
    ? await CodingAgentContainer.start(given, { signal, onEvent: options.onEvent, keepTrust: true })
    : undefined;
  try {
    await container?.install({ ...options, timeoutMs });
    const sandbox = await up(given, { ...options, build: true });
    const exec: CodingAgent['exec'] = (command, { service = '', ...rest } = {}) =>
      runInService(sandbox, service, command, rest);
    const results = await runChecks(container ?? { exec }, checks, {
      signal,
      timeoutMs,
      keepGoing: true,
      onCheck: (check) => progress(options, `Checking ${check}`),
    });
    return { ok: !results.some(hasFailed), checks: results };
  } finally {
    await container?.stop();
  }
}
