// The host's end of the relay. Each stream names the port that the agent connected to, and reaches
// only what is listed for that port here. Nothing that the container sends is trusted.
import type { Server } from 'node:http';
import { createServer } from 'node:http2';
import { connect } from 'node:net';
import { Duplex, pipeline } from 'node:stream';

export type Route = (connection: Duplex) => void;

const MAX_CONNECTIONS = 1000;

/** Serves the relay until `wire` closes. Returns the workspace's owner, as `uid:gid`, once the relay listens. */
export function serveRelay(wire: Duplex, routes: ReadonlyMap<number, Route>): Promise<string> {
  const server = createServer({ maxSessionMemory: 256, settings: { maxConcurrentStreams: MAX_CONNECTIONS } });
  const open = new Map<number | undefined, Duplex>();
  return new Promise((ready) => {
    server.on('stream', (stream, headers) => {
      const { id } = stream;
      stream.on('error', () => {}).on('close', () => open.delete(id));
      if (stream.destroyed) return;
      const route = routes.get(Number(headers[':path']?.slice(1)));
      stream.respond({}, { endStream: !route });
      open.set(id, stream);
      route?.(stream);
      if (headers[':path'] === '/ready') ready(String(headers['workspace-owner']));
      if (headers[':path'] === '/hang-up')
        open.get(Number(headers['stream-id']))?.destroy(new Error('Hung up'));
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
