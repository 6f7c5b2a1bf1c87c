import { createSocket } from 'node:dgram';
import { readFileSync } from 'node:fs';
import { createServer, isIPv6 } from 'node:net';
import { networkInterfaces } from 'node:os';
import ipaddr from 'ipaddr.js';
import { hasCode } from './errors.ts';
import { unlessMissing } from './files.ts';
import { lines } from './text.ts';

// macOS lets a wildcard and a specific address share a port, and `localhost` may mean either loopback.
const LOCAL_ADDRESSES = ['0.0.0.0', '127.0.0.1', '::1'];

/** Whether nothing on this machine holds the port, on `address` or else on any usual one. */
export async function isPortFree(port: number, protocol = 'tcp', address?: string): Promise<boolean> {
  for (const host of address ? [address] : LOCAL_ADDRESSES) {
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

// VPNs take over the default route with two /1 routes. Those say nothing about which addresses are in use.
const WIDEST_REAL_ROUTE = 8;

/** The address ranges that this machine already reaches: its interfaces' and, on Linux, its routes'. */
export function localRanges(): string[] {
  const interfaces = Object.values(networkInterfaces()).flatMap((addresses) => addresses ?? []);
  const table = unlessMissing(() => readFileSync('/proc/net/route', 'utf8')) ?? '';
  return [...interfaces.flatMap(({ cidr }) => cidr ?? []), ...parseRoutes(table)];
}

export function parseRoutes(table: string): string[] {
  return lines(table)
    .slice(1)
    .flatMap((row) => {
      const [, destination = '', , , , , , mask = ''] = row.split('\t');
      const prefix = Number.parseInt(mask, 16).toString(2).replaceAll('0', '').length;
      const address = Buffer.from(destination, 'hex').reverse().join('.');
      return prefix >= WIDEST_REAL_ROUTE ? [`${address}/${prefix}`] : [];
    });
}

/** The public IPv4 subnets that this machine is on. No rule about private addresses covers them. */
export function publicRanges(): string[] {
  const interfaces = Object.values(networkInterfaces()).flatMap((addresses) => addresses ?? []);
  return interfaces.flatMap(({ family, address, cidr }) =>
    family === 'IPv4' && cidr && ipaddr.parse(address).range() === 'unicast' ? [cidr] : [],
  );
}
