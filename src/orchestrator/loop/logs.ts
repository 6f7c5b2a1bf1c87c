import { lastLogLines, listServiceContainers } from '../../docker/containers.ts';
import { engineOf } from '../../sandbox/record/sandbox.ts';
import { shorten } from '../words.ts';
import type { Context } from './context.ts';

const LOG_LINES = 40;
const LOG_CHARS = 16_000;

/** The end of each service's log, for an agent that must find out what went wrong. */
export async function recentLogs({ sandbox, operation }: Context): Promise<string> {
  const containers = await listServiceContainers(engineOf(sandbox), sandbox.id, operation);
  const logs = containers.map(async ({ id, service, state }) => {
    const lines = await lastLogLines(engineOf(sandbox), id, LOG_LINES);
    return `== ${service} (${state})\n${shorten(lines.join('\n'), LOG_CHARS / containers.length)}`;
  });
  return (await Promise.all(logs)).join('\n');
}
