// Which outside hosts the agent may reach. No connection or look-up is made here.
import ipaddr from 'ipaddr.js';
import { overlaps, parseBlock } from '../cidr.ts';
import { KtrdrError } from '../errors.ts';

export interface Destination {
  /** A name in lower case, or an address in its shortest form. */
  host: string;
  port: number;
}

const HTTPS_PORT = 443;
const ANY_HOST = '*';
const HOST_AND_PORT = /^(?:\[([\da-f:.]+)\]|((?:[\w-]+\.)*[\w-]+)\.?)(?::(\d{1,5}))?$/;

/** Parses `agent.allow`. `*.` before a host stands for any names below, and `*` alone for any public host and port. */
export function parseAllowList(entries: readonly string[]): Destination[] {
  return entries.map((entry) => {
    if (entry === ANY_HOST) return { host: ANY_HOST, port: HTTPS_PORT };
    const wildcard = entry.startsWith('*.') ? '*.' : '';
    const rule = parseDestination(entry.slice(wildcard.length));
    if (rule) return { ...rule, host: wildcard + rule.host };
    throw new KtrdrError('bad-allow-entry', `agent.allow has ${JSON.stringify(entry)}, which is not a host`, {
      hint: 'Write it as example.com, "*.example.com", example.com:8443 or 10.0.0.5, with no https:// or path.',
    });
  });
}

export function parseDestination(text: string): Destination | undefined {
  const [, bracketed, name, digits] = HOST_AND_PORT.exec(text.toLowerCase()) ?? [];
  const host = bracketed ?? name;
  const port = Number(digits ?? HTTPS_PORT);
  if (!host || port < 1 || port > 65_535) return undefined;
  if (ipaddr.isValid(host)) return { host: ipaddr.process(host).toString(), port };
  return bracketed ? undefined : { host, port };
}

/** Reads a value of `HTTPS_PROXY`, which may leave out the scheme. */
export function proxyUrl(value: string): URL | null {
  return URL.parse(value.includes('://') ? value : `http://${value.trim()}`);
}

/** The entry that would allow a destination. */
export function formatDestination({ host, port }: Destination): string {
  return (host.includes(':') ? `[${host}]` : host) + (port === HTTPS_PORT ? '' : `:${port}`);
}

export function allowsAnyHost(rules: readonly Destination[]): boolean {
  return rules.some(({ host }) => host === ANY_HOST);
}

export function isListed(rules: readonly Destination[], destination: Destination): boolean {
  return allowsAnyHost(rules) || isNamed(rules, destination);
}

function isNamed(rules: readonly Destination[], { host, port }: Destination): boolean {
  const covers = (pattern: string) =>
    pattern.startsWith('*.') ? host.endsWith(pattern.slice(1)) && !ipaddr.isValid(host) : pattern === host;
  return rules.some((rule) => rule.port === port && covers(rule.host));
}

/**
 * Of the addresses that a listed name resolves to, those that may be used. Whoever runs a name's DNS can
 * point it anywhere, so an address that isn't public, or is this machine's, must be listed itself.
 * `ownAddresses` may hold whole subnets.
 */
export function usableAddresses(
  rules: readonly Destination[],
  { host, port }: Destination,
  resolved: readonly string[],
  ownAddresses: readonly string[],
): string[] {
  const own = ownAddresses.map((text) =>
    parseBlock(text.includes('/') ? text : ipaddr.process(text).toString()),
  );
  return resolved.filter((text) => {
    const address = ipaddr.process(text);
    if (isNamed(rules, { host: address.toString(), port })) return true;
    if (host === 'localhost' && isNamed(rules, { host, port })) return address.range() === 'loopback';
    return (
      address.range() === 'unicast' && !own.some((block) => overlaps(block, parseBlock(address.toString())))
    );
  });
}
