// The host's end of the relay. Each stream names the address that the agent connected to, and reaches
// only what is listed for that address here. Nothing that the container sends is trusted.
import type { Server } from 'node:http';
import { createServer } from 'node:http2';
import { connect } from 'node:net';
import { Duplex, pipeline } from 'node:stream';

export type Route = (connection: Duplex) => void;

const MAX_CONNECTIONS = 1000;

export interface Relay {
  /** As `uid:gid`. */
  workspaceOwner: string;
  /** Replaces the routes, which are by `ip:port`, and returns once the relay listens on them. Await each call. */
  route(routes: ReadonlyMap<string, Route>): Promise<void>;
}

/** Serves the relay until `wire` closes. Returns once the relay has started. */
export function serveRelay(wire: Duplex): Promise<Relay> {
  const server = createServer({ maxSessionMemory: 256, settings: { maxConcurrentStreams: MAX_CONNECTIONS } });
  const open = new Map<number | undefined, Duplex>();
  const listening = new Set<string>();
  let routes: ReadonlyMap<string, Route> = new Map();
  let onListening = () => {};

  const route = (orders: Duplex, next: typeof routes) =>
    new Promise<void>((resolve) => {
      routes = next;
      const added = [...next.keys()].filter((address) => !listening.has(address));
      if (added.length === 0 || orders.destroyed) return resolve();
      for (const address of added) listening.add(address);
      onListening = resolve;
      orders.write(`${added.join(' ')}\n`);
    });

  return new Promise((started) => {
    server.on('stream', (stream, headers) => {
      const { id } = stream;
      const path = headers[':path']?.slice(1) ?? '';
      stream.on('error', () => {}).on('close', () => open.delete(id));
      if (stream.destroyed) return;
      stream.respond({}, { endStream: !routes.has(path) && path !== 'addresses' });
      open.set(id, stream);
      routes.get(path)?.(stream);
      if (path === 'addresses') {
        stream.on('close', () => onListening());
        started({ workspaceOwner: String(headers['workspace-owner']), route: (next) => route(stream, next) });
      }
      if (path === 'listening') onListening();
      if (path === 'hang-up') open.get(Number(headers['stream-id']))?.destroy(new Error('Hung up'));
    });
    server.emit('connection', wire);
  });
}

export function toAddress(host: string, port: number): Route {
  return (connection) => splice(connection, connect({ host, port, allowHalfOpen: true, noDelay: true }));
}

export function toServer(server: Server): Route {
  // Given the stream itself, an HTTP server takes it for a socket and uses its native handle, which garbles replies.
  return (connection) =>
    server.emit('connection', Duplex.from({ readable: connection, writable: connection }));
}

/** Joins two connections. An error in either closes both, so that both peers see it. */
function splice(one: Duplex, other: Duplex): void {
  pipeline(one, other, one, () => {});
}
