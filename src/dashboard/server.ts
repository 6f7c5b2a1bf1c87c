import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo, Socket } from 'node:net';
import { hasCode, KtrdrError } from '../system/errors.ts';
import { notice, type Operation } from '../system/operation.ts';
import type { Command } from '../system/process.ts';
import { type Api, createApi } from './api.ts';
import { sendAsset } from './assets.ts';
import { assertAuthorised, assertOwnHost } from './guard.ts';
import { proxiedName } from './hosts.ts';
import { sendError } from './http.ts';
import { proxyRequest, proxyUpgrade } from './proxy.ts';
import { SandboxBoard } from './sandboxes.ts';

export interface DashboardOptions extends Operation {
  /** 0 takes any free port. Default: `DEFAULT_PORT`, or any when that is taken. */
  port?: number;
  /** Runs this program, for runs that must outlive the dashboard. */
  ktrdr: Command;
}

export interface Dashboard {
  /** Holds the token. */
  url: string;
  port: number;
  /** Also interrupts an `up` or a `down` that is under way. Runs go on. */
  close(): Promise<void>;
}

const DEFAULT_PORT = 7373;
const ADDRESS = '127.0.0.1';

export async function startDashboard(options: DashboardOptions): Promise<Dashboard> {
  const token = randomBytes(24).toString('base64url');
  const closing = new AbortController();
  const board = new SandboxBoard(closing.signal);
  const api = createApi(board, options.ktrdr);

  // An upload to a sandbox may take any time.
  const server = createServer({ requestTimeout: 0 }, (request, response) => {
    respond(request, response, token, api).catch((error: unknown) => sendError(response, error));
  });
  server.on('upgrade', proxyUpgrade);
  // `closeAllConnections` would miss the WebSockets.
  const sockets = new Set<Socket>();
  server.on('connection', (socket) => sockets.add(socket.once('close', () => sockets.delete(socket))));

  const port = await listen(server, options);
  return {
    // A browser sends the fragment to no server, and puts it in no Referer.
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
      notice(operation, {
        code: 'port-in-use',
        subject: String(DEFAULT_PORT),
        message: `Port ${DEFAULT_PORT} is in use, perhaps by another dashboard, so this one takes another`,
      });
      return listen(server, { ...operation, port: 0 });
    }
    const reason = hasCode(cause, 'EACCES') ? 'needs privileges' : 'is in use';
    const hint = 'Choose another with --port, or leave that out to get a free one.';
    throw new KtrdrError('port-unavailable', `Port ${port} ${reason}`, { hint, cause });
  }
}
