import { urlOf } from '../../sandbox/record/sandbox.ts';
import { type SandboxStatus, type ServiceStatus, sandboxStatus } from '../../sandbox/status.ts';
import { hasCode } from '../../system/errors.ts';
import { notice } from '../../system/operation.ts';
import { paint, table } from '../format.ts';
import type { Terminal } from '../terminal.ts';
import { currentSandbox } from './current.ts';

export async function statusCommand(terminal: Terminal): Promise<void> {
  const sandbox = await currentSandbox(terminal).catch(async (error: unknown) => {
    if (hasCode(error, 'not-in-sandbox'))
      await (await import('../../sandbox/use.ts')).warnOfUse(terminal.operation);
    throw error;
  });
  const status = await sandboxStatus(sandbox, terminal.operation);
  terminal.result(status, () => statusLines(status));
  const { problem: message, hint } = status;
  if (message) notice(terminal.operation, { code: 'docker-unreachable', subject: 'docker', message, hint });
}

function statusLines({
  name,
  slot,
  status,
  path,
  branch,
  trusted,
  programPorts,
  realPorts,
  services,
  problem,
}: SandboxStatus): string[] {
  const heading = [
    `${paint('cyan', name)} (slot ${slot}): ${paintStatus(status)}`,
    `  Location: ${path}`,
    `  Branch: ${branch ?? '(detached)'}`,
    ...(trusted
      ? []
      : [`  Trust: ${paint('yellow', 'untrusted')}. Review its changes with 'ktrdr sandbox trust'`]),
    ...programPorts.map((port) => `  ${port.variable}: ${urlOf(port)}`),
    ...(realPorts.length > 0
      ? [`  Real ports: ${paint('yellow', realPorts.join(', '))} lead here, until 'ktrdr sandbox use --off'`]
      : []),
  ];
  if (problem) return [...heading, '', 'Docker is unreachable, so the state of the services is unknown.'];
  const rows = services.map((service) => [
    service.name,
    paintStatus(stateOf(service)),
    service.health ? paintStatus(service.health) : '-',
    service.url ?? '',
  ]);
  return [...heading, '', ...table(['SERVICE', 'STATE', 'HEALTH', 'URL'], rows), ...nextStep(services)];
}

function stateOf({ state, exitCode }: ServiceStatus): string {
  return state === 'completed' || exitCode === undefined ? state : `${state} (${exitCode})`;
}

function nextStep(services: ServiceStatus[]): string[] {
  if (services.every(({ state }) => state === 'missing')) return ['', "Start it with 'ktrdr sandbox up'."];
  const stopped = services.filter(({ state }) => state !== 'running' && state !== 'completed');
  const names = [...new Set(stopped.map(({ name }) => name))];
  const hint = `See 'ktrdr sandbox logs ${names.join(' ')}', or run 'ktrdr sandbox up'.`;
  return names.length === 0 ? [] : ['', `Not running: ${names.join(', ')}. ${hint}`];
}

export function paintStatus(status: string): string {
  if (/^(running|completed|healthy)/.test(status)) return paint('green', status);
  return paint(/^(stopped|partial|starting|created|missing|paused)/.test(status) ? 'yellow' : 'red', status);
}
