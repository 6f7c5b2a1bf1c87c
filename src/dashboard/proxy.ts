import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { createProxyServer, type ProxyServerOptions } from 'httpxy';
import { connectAddress, hostOf } from '../sandbox/record/sandbox.ts';
import { isValidId, readRecord } from '../sandbox/record/store.ts';
import { explain, KtrdrError } from '../system/errors.ts';
import { portNamed, proxiedName, sandboxIdIn } from './hosts.ts';
import { send, statusOf } from './http.ts';

// The Host header is passed on as it is, so that the service builds its own URLs with the proxied name.
const proxy = createProxyServer({
  xfwd: true,
  // A redirect to the published port, or a cookie for all of `localhost`, would share cookies between sandboxes.
  autoRewrite: true,
  cookieDomainRewrite: '',
  // No keep-alive: services restart often, which would leave dead connections in the pool.
  agent: false,
});

// httpxy leaves the service's side of a WebSocket open when ours is destroyed, which would keep us from exiting.
proxy.on('proxyReqWs', (outgoing, _request, socket) => {
  outgoing.once('socket', (upstream) => socket.once('close', () => upstream.destroy()));
});

/** Passes a request for `SERVICE.ID.localhost` on to that service's published port. */
export async function proxyRequest(
  name: string,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  try {
    await proxy.web(request, response, { target: targetOf(name, request) });
  } catch (thrown) {
    if (response.headersSent) return void response.destroy();
    const error = thrown instanceof KtrdrError ? thrown : noAnswer(name, explain(thrown).message);
    send(response, statusOf(error), 'text/plain', `${error.message}\n${error.hint}\n`);
  }
}

/** The same for a WebSocket. The dashboard itself has none. */
export function proxyUpgrade(request: IncomingMessage, socket: Socket, head: Buffer): void {
  const pass = async () => {
    const target = targetOf(proxiedName(request.headers.host) ?? '', request);
    await proxy.ws(request, socket, { target }, head);
  };
  socket.on('error', () => socket.destroy());
  pass().catch(() => socket.destroy());
}

function targetOf(name: string, request: IncomingMessage): ProxyServerOptions['target'] {
  const id = sandboxIdIn(name);
  const sandbox = isValidId(id) ? readRecord(id) : undefined;
  const port = sandbox && portNamed(sandbox, name);
  if (!port) {
    throw new KtrdrError('not-found', `No sandbox publishes a port as ${name}.localhost`, {
      hint: 'The form is SERVICE.ID.localhost. The dashboard has a link for each.',
    });
  }
  if (port.published === request.socket.localPort) throw noAnswer(name, 'the dashboard is using its port');
  // `hostname` is connected to, and `host` is what redirects are compared with.
  return { hostname: connectAddress(port), host: hostOf(port), port: port.published };
}

function noAnswer(name: string, reason: string): KtrdrError {
  return new KtrdrError('no-answer', `${name} did not respond over HTTP: ${reason}`, {
    hint: `Start it with 'ktrdr sandbox up --sandbox ${sandboxIdIn(name)}', or look at its logs.`,
  });
}
