import { listSandboxes } from '../../sandbox/list.ts';
import { portOf } from '../../sandbox/record/sandbox.ts';
import { type SandboxStatus, type ServiceStatus, sandboxStatus } from '../../sandbox/status.ts';
import { notice } from '../../system/operation.ts';
import { paint, table } from '../format.ts';
import type { Terminal } from '../terminal.ts';
import { currentSandbox } from './current.ts';

export async function listCommand(terminal: Terminal): Promise<void> {
  const sandboxes = await listSandboxes(terminal.operation);
  terminal.result(sandboxes, () => {
    if (sandboxes.length === 0)
      return ['No sandbox instances found.', 'Create one with: ktrdr sandbox create <name>'];
    const rows = sandboxes.map((sandbox) => {
      const { id, name, slot, status, mainService, branch, path } = sandbox;
      const isAmbiguous = sandboxes.some((other) => other.name === name && other.id !== id);
      const port = portOf(sandbox, mainService)?.published ?? '-';
      const label = paint('cyan', isAmbiguous ? id : name);
      return [
        label,
        String(slot),
        paintStatus(status) + (sandbox.trusted ? '' : paint('yellow', ', untrusted')),
        String(port),
        branch ?? '-',
        path,
      ];
    });
    return table(['INSTANCE', 'SLOT', 'STATUS', 'API PORT', 'BRANCH', 'PATH'], rows);
  });
}

export async function statusCommand(terminal: Terminal): Promise<void> {
  const status = await sandboxStatus(await currentSandbox(terminal), terminal.operation);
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

function paintStatus(status: string): string {
  if (/^(running|completed|healthy)/.test(status)) return paint('green', status);
  return paint(/^(stopped|partial|starting|created|missing|paused)/.test(status) ? 'yellow' : 'red', status);
}
