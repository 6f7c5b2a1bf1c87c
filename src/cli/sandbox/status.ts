import { portOf, type Sandbox } from '../../sandbox/record/sandbox.ts';
import { type SandboxStatus, type ServiceStatus, sandboxStatus } from '../../sandbox/status.ts';
import { hasCode } from '../../system/errors.ts';
import { notice } from '../../system/operation.ts';
import { paint, table } from '../format.ts';
import type { Terminal } from '../terminal.ts';
import { currentSandbox } from './current.ts';
import { addressOf } from './location.ts';

export async function statusCommand(terminal: Terminal): Promise<void> {
  const sandbox = await currentSandbox(terminal).catch(async (error: unknown) => {
    if (hasCode(error, 'not-in-sandbox'))
      await (await import('../../sandbox/use.ts')).warnOfUse(terminal.operation);
    throw error;
  });
  showStatus(terminal, await sandboxStatus(sandbox, terminal.operation));
}

/** Prints the result of a command that changed a sandbox. Only `--json` needs its status, which takes a request to Docker. */
export async function reportSandbox(terminal: Terminal, sandbox: Sandbox, lines: string[]): Promise<void> {
  terminal.result(terminal.json && (await sandboxStatus(sandbox, terminal.operation)), () => lines);
}

export function showStatus(terminal: Terminal, status: SandboxStatus): void {
  terminal.result(status, () => statusLines(status));
  const { problem: message, hint } = status;
  const [code, subject] =
    status.status === 'unreachable'
      ? ['host-unreachable', status.host ?? '']
      : ['docker-unreachable', 'docker'];
  if (message) notice(terminal.operation, { code, subject, message, hint });
}

function statusLines({
  name,
  host,
  slot,
  status,
  path,
  branch,
  trusted,
  ports,
  programPorts,
  realPorts,
  services,
  problem,
}: SandboxStatus): string[] {
  const heading = [
    `${paint('cyan', name)} (slot ${slot}): ${paintStatus(status)}`,
    `  Location: ${path}`,
    ...(host
      ? [`  Host: ${host}. The URLs are its own, and 'ktrdr open --sandbox ${name}' forwards one`]
      : []),
    `  Branch: ${branch ?? '(detached)'}`,
    ...(trusted
      ? []
      : [`  Trust: ${paint('yellow', 'untrusted')}. Review its changes with 'ktrdr sandbox trust'`]),
    ...programPorts.map((port) => `  ${port.variable}: ${addressOf(port)}`),
    ...(realPorts.length > 0
      ? [`  Real ports: ${paint('yellow', realPorts.join(', '))} lead here, until 'ktrdr sandbox use --off'`]
      : []),
  ];
  const silent = status === 'unreachable' ? 'The host' : 'Docker';
  if (problem) return [...heading, '', `${silent} is unreachable, so the state of the services is unknown.`];
  const rows = services.map((service) => {
    const port = portOf({ ports }, service.name);
    const health = service.health ? paintStatus(service.health) : '-';
    return [service.name, paintStatus(stateOf(service)), health, port ? addressOf(port) : ''];
  });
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
