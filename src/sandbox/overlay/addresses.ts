// Finds the addresses that lead to this machine in any text: a value, a command, or a whole file.
import { groupBy } from '../../system/collections.ts';

export interface Address {
  /** Where the port's digits are. Both are the end of the host in a URL that leaves its port out. */
  start: number;
  end: number;
  port: number;
  host: string;
  /** `url` has a scheme, `bare` is `host:port`, and `pair` has the two in separate settings. */
  form: 'url' | 'bare' | 'pair';
  scheme?: string;
  /** What must stand before a port that the URL left out: a colon, encoded like the rest of it. */
  separator: string;
  /** The line up to the address. It holds the name of the setting. */
  lead: string;
}

// Docker's names for the host, as a container sees it.
const FROM_CONTAINER = String.raw`(?:host|gateway)\.docker\.internal|host\.containers\.internal|172\.17\.0\.1`;
const ANY = String.raw`0\.0\.0\.0|\[::\]`;
// Each may have subdomains. The public domains resolve to 127.0.0.1.
const LOOPBACK_NAMES = String.raw`localhost(?:\.localdomain|\.localstack\.cloud|\.direct)?|(?:lvh|localtest|vcap|traefik)\.me|localho\.st`;
const LOOPBACK_IN_NAME = String.raw`127[.-]0[.-]0[.-]1\.(?:nip|sslip|xip)\.io`;
const LOOPBACK = String.raw`127(?:\.\d{1,3}){3}|\[::1\]`;

const HOST = [
  String.raw`(?<=^|[^\w-]|%2F|%40|%3D)(?:${LOOPBACK_NAMES})`,
  String.raw`(?<=^|\W|%2F|%40|%3D)${LOOPBACK_IN_NAME}`,
  String.raw`(?<=^|[^\w.-]|%2F|%40|%3D|:-)(?:${LOOPBACK}|${ANY}|${FROM_CONTAINER})`,
  // The default in `${HOST:-localhost}`.
  '(?<=:-)localhost',
].join('|');
const HOST_AND_PORT = new RegExp(
  String.raw`(${HOST})(?![\w-]|\.\w)(?:(\}?:|%3A|,)(\d{1,5})(?!\w|\.\d))?`,
  'gi',
);
const WHOLE_HOST = new RegExp(`(?:${HOST}|^::1?)$`, 'i');

/** Words for the usual ones of those hosts. Git searches for plain words much faster than for a pattern. */
export const SEARCH_WORDS = [
  'localho',
  '127.0.0.1',
  '127-0-0-1',
  '0.0.0.0',
  '[::1]',
  '.docker.internal',
  '172.17.0.1',
  'lvh.me',
  'localtest.me',
];

/** A scheme, credentials and subdomains, at the end of the text before a host. */
const URL_START =
  /([a-z][a-z\d+]*)(:\/\/|:\\\/\\\/|%3A%2F%2F)(?:[^\s/@"']*(?:@|%40))?(?:[\w-]+[.-])?(?:[\w-]+\.)*$/i;
/** SQL Server puts a comma before the port. */
const SERVER_KEY = /(server|data source|address|-S)[ =]+(tcp:)?$/i;
/** Keeps the work for each address constant, also in a minified file. */
const MAX_LEAD = 300;

const DEFAULT_PORTS = new Map(
  Object.entries({
    80: 'http ws',
    443: 'https wss',
    21: 'ftp',
    25: 'smtp',
    389: 'ldap',
    1433: 'mssql sqlserver',
    1883: 'mqtt',
    3306: 'mysql mysql2 mariadb trilogy',
    4222: 'nats',
    5432: 'postgres postgresql postgis pgsql psql ecto',
    5671: 'amqps',
    5672: 'amqp pyamqp',
    6379: 'redis rediss valkey',
    7687: 'bolt neo4j',
    11211: 'memcached',
    27017: 'mongodb',
  }).flatMap(([port, schemes]) => schemes.split(' ').map((scheme) => [scheme, Number(port)] as const)),
);

/** In the order of the text. */
export function findAddresses(text: string): Address[] {
  const pairs = findPairs(text).filter(({ host }) => isLocalHost(host));
  return [...findJoined(text), ...pairs].sort((a, b) => a.start - b.start);
}

export function isLocalHost(host: string): boolean {
  return WHOLE_HOST.test(host);
}

/** Whether a container means the host by this name, and never itself. */
export function isDockerHost(host: string): boolean {
  return new RegExp(`^(?:${FROM_CONTAINER})$`, 'i').test(host);
}

/** Whether this is the wildcard that servers listen on. */
export function isAnyHost(host: string): boolean {
  return new RegExp(`^(?:${ANY}|::)$`).test(host);
}

/** The text that gives the address this port. */
export function portText({ separator }: Address, port: number): string {
  return `${separator}${port}`;
}

function findJoined(text: string): Address[] {
  return [...text.matchAll(HOST_AND_PORT)].flatMap((match): Address[] => {
    const [written, host = '', before, digits] = match;
    const lead = leadOf(text, match.index);
    const [, scheme, slashes] = URL_START.exec(lead) ?? [];
    const found = { host, lead, scheme: scheme?.toLowerCase(), form: scheme ? 'url' : 'bare' } as const;
    if (digits && (before !== ',' || SERVER_KEY.test(lead))) {
      const end = match.index + written.length;
      return [{ ...found, start: end - digits.length, end, port: Number(digits), separator: '' }];
    }
    const end = match.index + host.length;
    // A variable may supply the port, and `localhost` before an `@` is a user's name.
    if (/^(\}?:|%3A|[@$]|\{\{)/i.test(text.slice(end, end + 3))) return [];
    // The driver follows a plus sign: postgresql+asyncpg.
    const port = DEFAULT_PORTS.get(found.scheme?.replace(/\+.*/, '') ?? '');
    const separator = slashes?.startsWith('%') ? '%3A' : ':';
    return port ? [{ ...found, start: end, end, port, separator }] : [];
  });
}

const KEY_START = String.raw`(?<![\w.-])`;
/** `=`, `:` or Make's `?=` between optional quotes, or the space after a flag, and then perhaps `${NAME:-`. */
const ASSIGNS = String.raw`(?:["']?[ \t]*(?:[:?]?=>?|:)[ \t]*|(?<=(?:^|\s)-[\w-]+)[ \t]+)["']?(?:\$\{\w+:?-)?`;
const HOST_SETTING = new RegExp(
  String.raw`${KEY_START}(?:([\w.-]{0,80}?)(?:host(?:_?name|addr)?|server|addr(?:ess)?)|-h)${ASSIGNS}(?:\w+:\/\/)?([\w.-]+|\[?::1?\]?)(?![\w.-]|:[\d/])`,
  'gi',
);
const PORT_SETTING = new RegExp(
  String.raw`${KEY_START}(?:([\w.-]{0,80}?)port|-p)${ASSIGNS}(\d{1,5})(?![\w.:])`,
  'gi',
);
/** How far a plain `port` may be from its `host`, in characters. Keys with a prefix may be anywhere. */
const MAX_PAIR_DISTANCE = 240;

/** `DB_HOST` with `DB_PORT`, `Host=a;Port=1`, `host:` with `port:`, `-h a -p 1`. The host may be any. */
export function findPairs(text: string): Address[] {
  const prefixOf = ([, prefix = '']: RegExpExecArray) => prefix.toLowerCase().replace(/^-+/, '');
  // The host in a comment is not the one in use.
  const hosts = groupBy(
    text.matchAll(HOST_SETTING),
    (host) => `${isComment(leadOf(text, host.index))} ${prefixOf(host)}`,
  );
  return [...text.matchAll(PORT_SETTING)].flatMap((match): Address[] => {
    const [written, , digits = ''] = match;
    const [prefix, end] = [prefixOf(match), match.index + written.length];
    const start = end - digits.length;
    const lead = leadOf(text, start);
    const host = nearest(text, hosts.get(`${isComment(lead)} ${prefix}`) ?? [], match.index);
    const isGeneric = prefix === '' && !written.startsWith('PORT');
    if (!host || (isGeneric && Math.abs(host.index - start) > MAX_PAIR_DISTANCE)) return [];
    return [{ start, end, port: Number(digits), host: host[2] ?? '', form: 'pair', separator: '', lead }];
  });
}

/** The host before the port or the one after it, whichever has fewer line ends and brackets in between. */
function nearest(text: string, hosts: RegExpExecArray[], at: number): RegExpExecArray | undefined {
  let [low, high] = [0, hosts.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((hosts[middle]?.index ?? 0) < at) low = middle + 1;
    else high = middle;
  }
  const [before, after] = [hosts[low - 1], hosts[low]];
  if (!before || !after) return before ?? after;
  const distance = (from: number, to: number) => {
    const between = text.slice(from, Math.min(to, from + 4 * MAX_PAIR_DISTANCE));
    // A blank line, a bracket or a YAML key without a value starts another group of settings.
    return between.split('\n').length + 10 * between.split(/\n\r?\n|[[\]}]|:\r?\n/).length;
  };
  return distance(at, after.index) < distance(before.index, at) ? after : before;
}

export function isComment(lead: string): boolean {
  return /^\s*(#|;|\/\/)/.test(lead);
}

function leadOf(text: string, index: number): string {
  const before = text.slice(Math.max(0, index - MAX_LEAD), index);
  return before.slice(before.lastIndexOf('\n') + 1);
}

const PURPOSES = [
  ['public', /advertis/i],
  ['listen', /listen|bind|aspnetcore_urls/i],
  ['internal', /internal|health|probe|proxy_pass|reverse_proxy|upstream/i],
  [
    'public',
    /announce|public|external|origin|cors|redirect|callback|issuer|domain|browser|hmr|replica|(app|auth|(?<!data)base|root|site|server)[_.-]?ur[li]/i,
  ],
] as const;

/** What the name of its setting says an address is for: to listen on, to use inside a container, or to tell clients. */
export function purposeOf({ lead }: Pick<Address, 'lead'>): (typeof PURPOSES)[number][0] | undefined {
  if (isReplicaMember(lead)) return 'public';
  // A Kafka listener's name, such as EXTERNAL://, and a URL's credentials are no part of the setting's name.
  const words = lead.replace(/\w+:\/\/\S*/g, ' ').match(/[a-z][\w.-]*/gi) ?? [];
  // The name is the last word or two of a command, and the first of a line that assigns a list.
  const names = [...words.slice(-2).reverse(), /^\W*(?:export )?([\w.-]+)\W?\s*[=:]/.exec(lead)?.[1] ?? ''];
  return names.flatMap((name) => PURPOSES.filter(([, pattern]) => pattern.test(name)))[0]?.[0];
}

/** A MongoDB client asks its first server for the members' addresses, and goes on to those. */
export function isReplicaMember(lead: string): boolean {
  return /\bmembers\W*\[[^\]]*$|\brs\.add\(\W*$/.test(lead);
}
