// Passes what arrives at a port on to a port of another host.
import { createSocket, type Socket as UdpSocket } from 'node:dgram';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';

export interface Forward {
  protocol: string;
  /** The port to listen on. */
  from: number;
  /** The address to listen on. Default: all. */
  address?: string;
  /** Looked up for each connection, as a container's address changes when it restarts. */
  host: string;
  port: number;
}

const UDP_IDLE_MS = 90_000;

/** Returns once it listens. */
export async function forward(route: Forward): Promise<void> {
  await once(route.protocol === 'udp' ? forwardUdp(route) : forwardTcp(route), 'listening');
}

function forwardTcp({ from, address, host, port }: Forward): NodeJS.EventEmitter {
  const options = { allowHalfOpen: true, noDelay: true };
  // A container is reached by IPv4, but a server on `localhost` may listen on either loopback address.
  const family = host === 'localhost' ? 0 : 4;
  return createServer(options, (client) =>
    pipeline(client, connect({ host, port, family, ...options }), client, () => {}),
  ).listen(from, address);
}

/** Each client gets a socket of its own, which tells whose a reply is. */
function forwardUdp({ from, address, host, port }: Forward): NodeJS.EventEmitter {
  const server = createSocket('udp4');
  const sessions = new Map<string, { socket: UdpSocket; idle: NodeJS.Timeout }>();
  const dropOnError = () => {};
  const open = (key: string, reply: (message: Buffer) => void) => {
    const socket = createSocket('udp4').on('error', dropOnError);
    const idle = setTimeout(() => {
      sessions.delete(key);
      socket.close();
    }, UDP_IDLE_MS);
    socket.on('message', (message) => {
      idle.refresh();
      reply(message);
    });
    sessions.set(key, { socket, idle });
    return { socket, idle };
  };
  server.on('message', (message, client) => {
    const key = `${client.address}:${client.port}`;
    const { socket, idle } =
      sessions.get(key) ??
      open(key, (answer) => server.send(answer, client.port, client.address, dropOnError));
    idle.refresh();
    socket.send(message, port, host, dropOnError);
  });
  return server.bind(from, address);
}
