import type { Engine } from '../../docker/engine.ts';
import { lastLogLines } from '../../docker/logs.ts';
import { KtrdrError } from '../../system/errors.ts';
import { lines } from '../../system/text.ts';
import type { Watch } from './watch.ts';

export interface Failure {
  watch: Watch;
  reason: string;
}

const LOG_LINES = 15;

/** The error for a failed gate: each service at fault, with its last log lines. */
export async function gateFailure(
  engine: Engine,
  failures: readonly Failure[],
  advice = '',
): Promise<KtrdrError> {
  const logs = await Promise.all(failures.map(({ watch }) => recentLogs(engine, watch)));
  const reasons = failures.map(({ watch, reason }) => `${watch.service} ${reason}`).join('; ');
  const services = [...new Set(failures.map(({ watch }) => watch.service))].join(' ');
  return new KtrdrError(
    'gate-failed',
    [`The stack did not become ready: ${reasons}`, ...logs.flat()].join('\n'),
    {
      hint: `The stack is left as it is. See 'ktrdr sandbox logs ${services}', then run 'ktrdr sandbox up' again${advice}.`,
    },
  );
}

async function recentLogs(engine: Engine, { service, container }: Watch): Promise<string[]> {
  const log = await lastLogLines(engine, container.id, LOG_LINES);
  const probe = container.health === 'unhealthy' ? container.healthCheck?.lastOutput : undefined;
  return [
    ...log.map((line) => `  ${service} | ${line}`),
    ...lines(probe ?? '')
      .slice(-LOG_LINES)
      .map((line) => `  ${service}'s health check | ${line}`),
  ];
}
