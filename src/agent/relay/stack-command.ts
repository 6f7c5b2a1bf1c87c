// What `stack` does for the agent. It acts on the containers that exist, and never reads a Compose file.
import { createServer, type Server } from 'node:http';
import { parseArgs } from 'node:util';
import { listServiceContainers, type ServiceContainer } from '../../docker/containers.ts';
import { lastLogLines } from '../../docker/logs.ts';
import { restartServices } from '../../sandbox/apply/start.ts';
import { engineOf, type Sandbox } from '../../sandbox/record/sandbox.ts';
import { approveRestart } from '../../sandbox/trust/approval.ts';
import { messageOf } from '../../system/errors.ts';
import type { AgentVerdict } from '../types.ts';
import { parseVerdict, VERDICT_USAGE } from './verdict.ts';

const MAX_LOG_LINES = 2000;
const USAGE = `Usage:
  stack status                      each service's state and ports
  stack logs [SERVICE...] [-n N]    the last N lines (default 100)
  stack restart SERVICE...          restart its container; Compose files are not read again
${VERDICT_USAGE}`;
/** The arguments come in the URL, and a verdict can be long. */
const MAX_URL_BYTES = 1024 * 1024;

export function stackServer(sandbox: Sandbox, onVerdict: (verdict: AgentVerdict) => void): Server {
  // One at a time, so that the agent can't fill the host with docker processes.
  let queue = Promise.resolve();
  return createServer({ maxHeaderSize: MAX_URL_BYTES }, (request, response) => {
    const args = URL.parse(request.url ?? '', 'http://stack')?.searchParams.getAll('arg') ?? [];
    queue = queue.then(async () => {
      try {
        const lines = await stackCommand(sandbox, args, onVerdict);
        response.end(lines.map((line) => `${line}\n`).join(''));
      } catch (error) {
        response.writeHead(400).end(`${messageOf(error)}\n`);
      }
    });
  });
}

async function stackCommand(
  sandbox: Sandbox,
  args: string[],
  onVerdict: (verdict: AgentVerdict) => void,
): Promise<string[]> {
  if (args[0] === 'verdict') {
    onVerdict(parseVerdict(args.slice(1)));
    return ['Your verdict is recorded. End your turn now.'];
  }
  const options = { tail: { type: 'string', short: 'n' }, help: { type: 'boolean', short: 'h' } } as const;
  const { values, positionals } = parseArgs({ args, options, strict: false });
  const [verb = 'status', ...services] = positionals;
  if (values.help || verb === 'help') return [USAGE];
  if (Object.keys(values).some((name) => name !== 'tail')) throw new Error(USAGE);
  if (verb === 'status')
    return (await containersOf(sandbox, services)).map((one) => statusLine(sandbox, one));
  if (verb === 'logs')
    return logs(sandbox, await containersOf(sandbox, services), String(values.tail ?? 100));
  if (verb === 'restart' && services.length > 0)
    return restart(sandbox, await containersOf(sandbox, services));
  throw new Error(USAGE);
}

async function containersOf(sandbox: Sandbox, services: string[]): Promise<ServiceContainer[]> {
  const all = await listServiceContainers(engineOf(sandbox), sandbox.id);
  if (all.length === 0) throw new Error('The stack is down. Only the user can start it: ktrdr sandbox up');
  all.sort((a, b) => a.name.localeCompare(b.name));
  const known = [...new Set(all.map(({ service }) => service))];
  const unknown = services.find((service) => !known.includes(service));
  if (unknown !== undefined)
    throw new Error(`No service is named ${unknown}. There are: ${known.join(', ')}`);
  return all.filter(({ service }) => services.length === 0 || services.includes(service));
}

function statusLine({ ports }: Sandbox, { service, state, health, exitCode }: ServiceContainer): string {
  const detail = health ?? exitCode;
  const addresses = ports
    .filter((port) => port.service === service)
    .map((port) => `localhost:${port.published}`);
  return [service.padEnd(16), detail === undefined ? state : `${state} (${detail})`, ...addresses].join('  ');
}

async function logs(sandbox: Sandbox, containers: ServiceContainer[], tail: string): Promise<string[]> {
  if (!/^\d+$/.test(tail)) throw new Error('-n takes a whole number.');
  const read = async ({ id, service }: ServiceContainer) => {
    const lines = await lastLogLines(engineOf(sandbox), id, Math.min(Number(tail), MAX_LOG_LINES));
    return lines.map((line) => `${service} | ${line}`);
  };
  return (await Promise.all(containers.map(read))).flat();
}

async function restart(sandbox: Sandbox, containers: ServiceContainer[]): Promise<string[]> {
  const ids = containers.map(({ id }) => id);
  await restartServices(await approveRestart(sandbox, ids));
  return containers.map(({ service }) => `Restarted ${service}`);
}
