import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import type { IncomingHttpHeaders, IncomingMessage, Server, ServerResponse } from 'node:http';
import { createServer } from 'node:http';
import type { AddressInfo, Socket } from 'node:net';
import { hasCode, KtrdrError } from '../system/errors.ts';
import { notice, type Operation } from '../system/operation.ts';
import { type Api, createApi } from './api.ts';
import { sendAsset } from './assets.ts';
import { proxiedName } from './host-names.ts';
import { sendError } from './http.ts';
import { proxyRequest, proxyUpgrade } from './proxy.ts';
import { RemoteWatch } from './remote-watch.ts';
import { SandboxBoard } from './sandboxes.ts';

interface DashboardOptions extends Operation {
  /** 0 takes any free port. Default: `DEFAULT_PORT`, or any when that is taken. */
  port?: number;
}

export interface Dashboard {
  /** Includes the token. */
  url: string;
  port: number;
  /** Also interrupts an `up` or a `down` that is in progress. Runs continue. */
  close(): Promise<void>;
}

const DEFAULT_PORT = 7373;
const ADDRESS = '127.0.0.1';
const REFUSAL = { hint: "Open the URL that 'ktrdr dashboard' printed." };

export async function startDashboard(options: DashboardOptions): Promise<Dashboard> {
  const token = randomBytes(24).toString('base64url');
  const closing = new AbortController();
  const board = new SandboxBoard(closing.signal);
  const api = createApi(board, new RemoteWatch(closing.signal));

  // No request time-out, because a proxied upload may be slow.
  const server = createServer({ requestTimeout: 0 }, (request, response) => {
    respond(request, response, token, api).catch((error: unknown) => sendError(response, error));
  });
  server.on('upgrade', (request, socket: Socket, head) => proxyUpgrade(server, request, socket, head));
  // `closeAllConnections` would miss the WebSockets.
  const sockets = new Set<Socket>();
  server.on('connection', (socket) => sockets.add(socket.once('close', () => sockets.delete(socket))));

  const port = await listen(server, options);
  return {
    // The token is in the fragment, which browsers never send to a server or put in a Referer.
    url: `http://${ADDRESS}:${port}/#token=${token}`,
    port,
    async close() {
      closing.abort();
      server.close();
      for (const socket of sockets) socket.destroy();
      await board.idle();
    },
  };
}

async function respond(request: IncomingMessage, response: ServerResponse, token: string, api: Api) {
  const name = proxiedName(request.headers.host);
  if (name !== undefined) return proxyRequest(name, request, response);
  assertOwnHost(request.headers);
  if (!request.url?.startsWith('/api/')) return sendAsset(request, response);
  assertAuthorised(request.headers, token);
  return api(request, response);
}

async function listen(server: Server, { port, ...operation }: DashboardOptions): Promise<number> {
  try {
    await once(server.listen(port ?? DEFAULT_PORT, ADDRESS), 'listening');
    return (server.address() as AddressInfo).port;
  } catch (cause) {
    if (!hasCode(cause, 'EADDRINUSE', 'EACCES')) throw cause;
    if (port === undefined) {
      const message = `Port ${DEFAULT_PORT} is in use, perhaps by another dashboard, so a free port is used`;
      notice(operation, { code: 'port-in-use', subject: String(DEFAULT_PORT), message });
      return listen(server, { ...operation, port: 0 });
    }
    const reason = hasCode(cause, 'EACCES') ? 'needs privileges' : 'is in use';
    const hint = 'Choose another with --port, or leave that out to get a free one.';
    throw new KtrdrError('port-unavailable', `Port ${port} ${reason}`, { hint, cause });
  }
}

/** Blocks DNS rebinding. Any port is accepted, so that the page works through `ssh -L`. */
function assertOwnHost({ host = '' }: IncomingHttpHeaders): void {
  if (/^(127\.0\.0\.1|localhost)(:\d+)?$/i.test(host)) return;
  throw new KtrdrError('forbidden', 'The dashboard does not answer to that host name', REFUSAL);
}

/** The token comes in the Authorization header, because a cookie would also be sent to every sandbox's port. */
function assertAuthorised({ host, origin, authorization = '' }: IncomingHttpHeaders, token: string): void {
  if (origin !== undefined && origin !== `http://${host}`) {
    throw new KtrdrError('forbidden', 'Only the dashboard itself may call its API', REFUSAL);
  }
  if (!timingSafeEqual(digest(authorization), digest(`Bearer ${token}`))) {
    throw new KtrdrError('unauthorised', 'The token is missing, or is from an earlier dashboard', REFUSAL);
  }
}

function digest(text: string): Buffer {
  return createHash('sha256').update(text).digest();
}
