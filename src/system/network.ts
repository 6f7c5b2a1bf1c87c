import { createSocket } from 'node:dgram';
import { createServer, isIPv6 } from 'node:net';
import { hasCode } from './errors.ts';

// macOS lets a wildcard and a specific address share a port, and `localhost` may mean either loopback.
const EVERY_WAY_IN = ['0.0.0.0', '127.0.0.1', '::1'];

/** Whether nothing on this machine holds the port, on `address` or else on any usual one. */
export async function isPortFree(port: number, protocol = 'tcp', address?: string): Promise<boolean> {
  for (const host of address ? [address] : EVERY_WAY_IN) {
    const error = await (protocol === 'udp' ? bindUdp(port, host) : bindTcp(port, host));
    if (hasCode(error, 'EADDRINUSE')) return false;
  }
  return true;
}

// Node sets SO_REUSEADDR, so connections in TIME_WAIT don't make a port look busy.
function bindTcp(port: number, host: string): Promise<unknown> {
  return new Promise((resolve) => {
    const server = createServer((socket) => socket.destroy()).once('error', resolve);
    server.listen({ port, host }, () => server.close(resolve));
  });
}

function bindUdp(port: number, host: string): Promise<unknown> {
  return new Promise((resolve) => {
    const socket = createSocket(isIPv6(host) ? 'udp6' : 'udp4');
    const finish = (error?: Error) => socket.close(() => resolve(error));
    socket.once('error', finish).bind(port, host, finish);
  });
}
