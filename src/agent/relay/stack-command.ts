// What `stack` does for the agent. Only `exec` and `rebuild` read the Compose files, and both refuse an unapproved stack.
import { createServer, type Server } from 'node:http';
import { PassThrough, type Readable } from 'node:stream';
import { parseArgs } from 'node:util';
import { listServiceContainers, type ServiceContainer } from '../../docker/containers.ts';
import { lastLogLines } from '../../docker/logs.ts';
import { restartServices } from '../../sandbox/apply/start.ts';
import { approvedStack, rebuild } from '../../sandbox/rebuild.ts';
import { withSandbox } from '../../sandbox/record/lock.ts';
import { engineOf, type Sandbox } from '../../sandbox/record/sandbox.ts';
import { readRecord } from '../../sandbox/record/store.ts';
import { approveRestart } from '../../sandbox/trust/approval.ts';
import { assertMayExec } from '../../sandbox/trust/exec.ts';
import { secretMask } from '../../sandbox/trust/secrets/mask.ts';
import { explain, hasCode, messageOf } from '../../system/errors.ts';
import type { ProgressEvent } from '../../system/operation.ts';
import { runInService } from '../in-service.ts';
import type { AgentVerdict } from '../types.ts';
import { parseVerdict, VERDICT_USAGE } from './verdict.ts';

const MAX_LOG_LINES = 2000;
const MAX_EXECS = 16;
const BUILD_LINES_SHOWN = 60;
/** Output that the agent doesn't read is held in our memory. */
const MAX_UNREAD_BYTES = 64 * 1024 * 1024;
const USAGE = `Usage:
  stack status                      each service's state and ports
  stack logs [SERVICE...] [-n N]    the last N lines (default 100)
  stack restart SERVICE...          restart its container; Compose files are not read again
  stack exec SERVICE -- COMMAND...  run a command in its container
  stack rebuild                     rebuild the images, apply the Compose files, and wait until the stack is ready
${VERDICT_USAGE}`;
/** The arguments come in the URL, and a verdict can be long. */
const MAX_URL_BYTES = 1024 * 1024;

/** What the commands need of the agent's container. */
export interface StackClient {
  onVerdict: (verdict: AgentVerdict) => void;
  whilePaused: <T>(work: (signal: AbortSignal) => Promise<T>) => Promise<T>;
}

interface Streams {
  input: Readable;
  onLine: (line: string) => void;
  signal: AbortSignal;
}

export function stackServer(sandbox: Sandbox, client: StackClient): Server {
  // One at a time, so that the agent can't fill the host with docker processes.
  let queue: Promise<unknown> = Promise.resolve();
  const inTurn = <T>(work: () => Promise<T>): Promise<T> => {
    const result = queue.then(work);
    queue = result.catch(() => {});
    return result;
  };
  let running = 0;

  /** Only its approval takes a turn, since the command may run for long. */
  async function exec(service: string, argv: string[], streams: Streams): Promise<number> {
    if (running === MAX_EXECS) throw new Error(`At most ${MAX_EXECS} commands may run in services at once.`);
    running++;
    try {
      const stack = await inTurn(() => approvedStack(sandbox, { signal: streams.signal }));
      assertMayExec(stack, service);
      return (await runInService(stack.sandbox, service, argv, streams)).status;
    } finally {
      running--;
    }
  }

  async function run(args: string[], streams: Streams): Promise<number> {
    const [verb, service, ...rest] = args;
    const argv = rest[0] === '--' ? rest.slice(1) : rest;
    if (verb === 'exec' && service && argv.length > 0) return exec(service, argv, streams);
    const lines = await inTurn(() => {
      streams.signal.throwIfAborted();
      return stackCommand(readRecord(sandbox.id) ?? sandbox, args, client);
    });
    for (const line of lines.map(secretMask(sandbox))) streams.onLine(line);
    return 0;
  }

  return createServer({ maxHeaderSize: MAX_URL_BYTES, requestTimeout: 0 }, (request, response) => {
    const args = URL.parse(request.url ?? '', 'http://stack')?.searchParams.getAll('arg') ?? [];
    const hungUp = new AbortController();
    response.on('close', () => hungUp.abort());
    // Only a chunked response has trailers, and an empty one wouldn't be chunked.
    response.setHeader('transfer-encoding', 'chunked');
    const onLine = (line: string) =>
      response.writableLength > MAX_UNREAD_BYTES ? response.destroy() : response.write(`${line}\n`);
    void run(args, { input: request.pipe(new PassThrough()), onLine, signal: hungUp.signal })
      .catch((error: unknown) => {
        if (!response.headersSent) response.writeHead(400);
        onLine(secretMask(sandbox)(describe(error)));
        return 1;
      })
      .then((status) => {
        response.addTrailers({ status: String(status) });
        response.end();
      });
  });
}

/** Most hints name commands that only the user has. */
function describe(error: unknown): string {
  if (hasCode(error, 'stack-unapproved'))
    return `${messageOf(error)}\nUndo that, or finish without trying it: a person is then asked to approve it.`;
  return hasCode(error, 'service-not-allowed')
    ? `${messageOf(error)}\n${explain(error).hint}`
    : messageOf(error);
}

async function stackCommand(sandbox: Sandbox, args: string[], client: StackClient): Promise<string[]> {
  if (args[0] === 'verdict') {
    client.onVerdict(parseVerdict(args.slice(1)));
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
  if (verb === 'rebuild' && services.length === 0) return rebuildStack(sandbox, client);
  throw new Error(USAGE);
}

async function rebuildStack(sandbox: Sandbox, client: StackClient): Promise<string[]> {
  // A stack that the user took down stays down.
  await containersOf(sandbox, []);
  let printed: string[] = [];
  const onEvent = (event: ProgressEvent) => {
    if (event.type === 'output') printed = [...printed.slice(1 - BUILD_LINES_SHOWN), event.line];
  };
  try {
    const rebuilt = await client.whilePaused((signal) => rebuild(sandbox, { signal, onEvent }));
    const containers = await containersOf(rebuilt, []);
    return ['The stack is rebuilt and ready.', ...containers.map((one) => statusLine(rebuilt, one))];
  } catch (error) {
    throw new Error([...printed, describe(error)].join('\n'), { cause: error });
  }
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
  await withSandbox(sandbox, {}, async (current) => restartServices(await approveRestart(current, ids)));
  return containers.map(({ service }) => `Restarted ${service}`);
}
