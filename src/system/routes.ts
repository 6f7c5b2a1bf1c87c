import { readFileSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { unlessMissing } from './files.ts';
import { lines } from './text.ts';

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
