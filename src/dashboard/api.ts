import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { findSandbox } from '../sandbox/find.ts';
import { type LogLine, streamLogs } from '../sandbox/logs.ts';
import type { Sandbox } from '../sandbox/record/sandbox.ts';
import type { SandboxStatus } from '../sandbox/status.ts';
import { begin, noSuchPage, type Routes, readable, send } from './http.ts';
import type { SandboxView } from './protocol.ts';
import type { RemoteWatch } from './remote-watch.ts';
import { runRoutes } from './runs.ts';
import type { SandboxBoard } from './sandboxes.ts';

export type Api = (request: IncomingMessage, response: ServerResponse) => Promise<void>;

export function createApi(board: SandboxBoard, remote: RemoteWatch): Api {
  const sandbox = (id: string) => findSandbox({ name: id, cwd: '/' });
  const routes: Routes = {
    'GET sandboxes': async () => [...(await board.list()), ...remote.read().sandboxes.map(onHost)],
    'POST sandboxes/:id/up': async ({ id }) => board.start('up', await sandbox(id)),
    'POST sandboxes/:id/down': async ({ id }) => board.start('down', await sandbox(id)),
    'POST sandboxes/:id/dismiss': ({ id }) => board.dismiss(id),
    'GET sandboxes/:id/logs': async ({ id, query, response }) =>
      sendLogs(await sandbox(id), query.getAll('service'), response),
    ...runRoutes(remote),
  };

  return async (request, response) => {
    const { pathname, searchParams: query } = new URL(request.url ?? '', 'http://localhost');
    const [, kind, id, verb = ''] = /^\/api\/(\w+)(?:\/([\w-]+)(\/\w+)?)?$/.exec(pathname) ?? [];
    const route = routes[`${request.method} ${kind}${id ? `/:id${verb}` : ''}`];
    if (!route) throw noSuchPage();
    const result = await route({ id: id ?? '', query, request, response });
    if (!response.headersSent) send(response, 200, 'application/json', JSON.stringify(result ?? {}));
  };
}

/** Its ports are the host's, so no link from here would reach them. */
function onHost(sandbox: SandboxStatus): SandboxView {
  return { ...sandbox, services: sandbox.services.map((service) => ({ ...service, links: [] })) };
}

const TAIL_LINES = 300;

/** Follows the logs, one JSON object a line, until the page disconnects or the containers end. */
async function sendLogs(sandbox: Sandbox, services: string[], response: ServerResponse): Promise<void> {
  if (response.closed) return;
  const disconnected = new AbortController();
  response.once('close', () => disconnected.abort());
  // The headers wait for the first line, so that an early failure can still get an error status.
  const started = () => (response.headersSent ? response : begin(response, 200, 'application/x-ndjson'));
  const { signal } = disconnected;
  let drained: Promise<unknown> | undefined;
  const onLine = ({ source, text }: LogLine) => {
    // A service that prints faster than the page reads must not fill our memory.
    if (!started().write(`${JSON.stringify({ source, text: readable(text) })}\n`))
      drained ??= once(response, 'drain', { signal }).then(() => (drained = undefined));
    return drained;
  };
  await streamLogs(sandbox, { services, follow: true, tail: TAIL_LINES, signal, onLine });
  started().end();
}
