import { once } from 'node:events';
import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { pipeline } from 'node:stream';
import { createProxyServer } from 'httpxy';
import { connectAddress, hostOf, type SandboxPort } from '../sandbox/record/sandbox.ts';
import { isValidId, readRecord } from '../sandbox/record/store.ts';
import { explain, KtrdrError } from '../system/errors.ts';
import { portNamed, proxiedName, sandboxIdIn } from './host-names.ts';
import { send, statusOf } from './http.ts';

const LOCAL_HOSTS = /^(127\.0\.0\.1|0\.0\.0\.0|\[::1?\]|(.+\.)?localhost)$/;
/** They describe the service's connection, and not ours. */
const HOP_BY_HOP = ['connection', 'keep-alive', 'trailer', 'transfer-encoding'];

// The Host header is passed on as it is, so that the service builds its own URLs with the proxied name.
const proxy = createProxyServer({
  xfwd: true,
  // httpxy's own handling throws on a malformed redirect or status line, where nothing can catch it.
  selfHandleResponse: true,
  // No keep-alive: services restart often, which would leave dead connections in the pool.
  agent: false,
});

// These pass each event on to the request that it belongs to.
proxy.on('proxyRes', (answer, _request, response) => response.emit('answer', answer));
proxy.on('proxyReq', (outgoing, _request, response) => {
  outgoing.once('upgrade', (answer, socket) => {
    socket.destroy();
    response.emit('answer', answer);
  });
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
    const port = publishedPort(name, request);
    const answered = once(response, 'answer') as Promise<[IncomingMessage]>;
    const closed = proxy.web(request, response, { target: targetOf(port) });
    const [answer] = (await Promise.race([answered, closed])) ?? [];
    if (answer) passOn(answer, response, port, request.headers.host ?? '');
  } catch (thrown) {
    if (response.headersSent) return void response.destroy();
    const error = thrown instanceof KtrdrError ? thrown : noAnswer(name, explain(thrown).message);
    send(response, statusOf(error), 'text/plain', `${error.message}\n${error.hint}\n`);
  }
}

function passOn(answer: IncomingMessage, response: ServerResponse, port: SandboxPort, host: string): void {
  const { statusCode = 0 } = answer;
  if (statusCode < 200) throw new Error(`its status was ${statusCode}`);
  const headers = Object.fromEntries(
    Object.entries(answer.headers).filter(([name]) => !HOP_BY_HOP.includes(name)),
  );
  // A redirect to the published port, or a cookie for all of `localhost`, would share cookies between sandboxes.
  const redirect = URL.parse(answer.headers.location ?? '', `http://${host}`);
  const isLocal = redirect && (LOCAL_HOSTS.test(redirect.hostname) || redirect.hostname === hostOf(port));
  if (isLocal && redirect.port === String(port.published))
    headers.location = Object.assign(redirect, { host }).href;
  const cookies = answer.headers['set-cookie'];
  if (cookies) headers['set-cookie'] = cookies.map((cookie) => cookie.replace(/;\s*domain=[^;]*/gi, ''));
  // An event stream may send no body for minutes.
  response.writeHead(statusCode, headers).flushHeaders();
  pipeline(answer, response, () => {});
}

/** Passes a WebSocket on. The dashboard itself has none. */
export function proxyUpgrade(server: Server, request: IncomingMessage, socket: Socket, head: Buffer): void {
  if (request.headers.upgrade?.toLowerCase() !== 'websocket')
    return declineUpgrade(server, request, socket, head);
  const pass = async () => {
    const port = publishedPort(proxiedName(request.headers.host) ?? '', request);
    await proxy.ws(request, socket, { target: targetOf(port) }, head);
  };
  socket.on('error', () => socket.destroy());
  pass().catch(() => socket.destroy());
}

/** Java's client and `curl --http2` offer h2c. Node has let go of the connection by now, so it reads the request again, without the offer. */
function declineUpgrade(server: Server, request: IncomingMessage, socket: Socket, head: Buffer): void {
  const headers = Object.entries(request.headersDistinct)
    .filter(([name]) => !['connection', 'upgrade', 'http2-settings'].includes(name))
    .flatMap(([name, values = []]) => values.map((value) => `${name}: ${value}`));
  const lines = [`${request.method} ${request.url} HTTP/${request.httpVersion}`, ...headers];
  socket.unshift(Buffer.concat([Buffer.from(`${lines.join('\r\n')}\r\n\r\n`, 'latin1'), head]));
  server.emit('connection', socket);
}

function publishedPort(name: string, request: IncomingMessage): SandboxPort {
  const id = sandboxIdIn(name);
  const sandbox = isValidId(id) ? readRecord(id) : undefined;
  const port = sandbox && portNamed(sandbox, name);
  if (!port) {
    throw new KtrdrError('not-found', `No sandbox publishes a port as ${name}.localhost`, {
      hint: 'The form is SERVICE.ID.localhost. The dashboard has a link for each.',
    });
  }
  if (port.published === request.socket.localPort) throw noAnswer(name, 'the dashboard is using its port');
  return port;
}

function targetOf(port: SandboxPort) {
  return { hostname: connectAddress(port), port: port.published };
}

function noAnswer(name: string, reason: string): KtrdrError {
  return new KtrdrError('no-answer', `${name} did not respond over HTTP: ${reason}`, {
    hint: `Start it with 'ktrdr sandbox up --sandbox ${sandboxIdIn(name)}', or look at its logs.`,
  });
}
