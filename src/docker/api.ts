// The Engine API client. Callers decide by status code, and never read the engine's messages.
import { setMaxListeners } from 'node:events';
import { type Agent, type IncomingMessage, request } from 'node:http';
import type { Socket } from 'node:net';
import { text } from 'node:stream/consumers';
import { KtrdrError, messageOf } from '../system/errors.ts';
import { agentFor, dialError } from './connection.ts';
import { dockerError, type Engine, unreachable } from './engine.ts';

export interface ApiOptions {
  query?: Record<string, string | number | boolean>;
  body?: unknown;
  /** Error statuses that the caller expects. The result is then undefined. */
  allow?: readonly number[];
  signal?: AbortSignal;
  /** Default: no limit, for as long as the engine answers pings. */
  timeoutMs?: number;
}

type Route = `${'GET' | 'HEAD' | 'POST' | 'DELETE'} /${string}`;

const NOT_MODIFIED = 304;
const BAD_REQUEST = 400;
export const NOT_FOUND = 404;
export const CONFLICT = 409;
export const NOT_IMPLEMENTED = 501;

// Engine 20.10 ends at 1.41, and Engine 29 refuses anything below 1.44, which every engine since 25 serves.
const USUAL_VERSION = '1.44';
const OLDEST_MINOR_VERSION = 41;
const NEWEST_MINOR_VERSION = 51;
export const ANSWER_TIMEOUT_MS = 15_000;
const PING_INTERVAL_MS = 5000;

const versions = new WeakMap<Agent, string>();
const podmanAgents = new WeakSet<Agent>();

/** Makes a request and returns its JSON body, if it has one. */
export function api<T>(engine: Engine, route: Route, options: ApiOptions = {}): Promise<T | undefined> {
  return call(engine, route, options, async (response) => {
    const body = await text(response);
    // Podman answers some requests with the text "OK".
    return /^[[{]/.test(body) ? (JSON.parse(body) as T) : undefined;
  });
}

/** Reads one object. Returns undefined if the engine doesn't have it. */
export function apiFind<T>(
  engine: Engine,
  path: `/${string}`,
  { signal }: ApiOptions,
): Promise<T | undefined> {
  return api<T>(engine, `GET ${path}`, { signal, allow: [NOT_FOUND] });
}

/** Makes a request whose body the caller reads, at its own pace and with no time limit. */
export function apiStream(
  engine: Engine,
  route: Route,
  options: ApiOptions,
): Promise<IncomingMessage | undefined> {
  return call(engine, route, options, (response) => response);
}

/** Makes a request that turns its connection into a two-way stream. */
export function apiSocket(engine: Engine, route: Route, options: ApiOptions): Promise<Socket | undefined> {
  return call(engine, route, { ...options, upgrade: true }, (response) => response.socket);
}

/** Throws when the engine doesn't answer. */
export async function pingEngine(engine: Engine, { signal }: ApiOptions): Promise<void> {
  await ping(agentFor(engine), signal);
}

/** Throws when the engine doesn't answer. */
export async function engineVersion(engine: Engine, { signal }: ApiOptions): Promise<string> {
  const options = { signal, timeoutMs: ANSWER_TIMEOUT_MS };
  return (await api<{ Version: string }>(engine, 'GET /version', options))?.Version ?? '';
}

/** Podman's responses name it, so this is false until the engine has answered a request. */
export function isPodman(engine: Engine): boolean {
  return podmanAgents.has(agentFor(engine));
}

/** The query that narrows a listing. Several labels must all match; several values of another filter, any. */
export function filtered(filters: Record<string, readonly string[]>): { filters: string } {
  return { filters: JSON.stringify(filters) };
}

async function call<T>(
  engine: Engine,
  route: Route,
  options: ApiOptions & { upgrade?: boolean },
  read: (response: IncomingMessage) => T | Promise<T>,
): Promise<T | undefined> {
  const agent = agentFor(engine);
  const [method = '', path = ''] = route.split(' ');
  const query = new URLSearchParams(
    Object.entries(options.query ?? {}).map(([key, value]): [string, string] => [key, `${value}`]),
  );
  const agreed = versions.get(agent);
  const url = `/v${agreed ?? USUAL_VERSION}${path}?${query.toString()}`;
  return exchange(agent, { ...options, method, path: url }, async (response) => {
    const { statusCode = 0 } = response;
    if (statusCode < 300 || statusCode === NOT_MODIFIED) return read(response);
    const body = await text(response);
    // Asking for the version would cost every command a request, so that waits until the engine refuses one.
    if (!agreed) await ping(agent, options.signal);
    if (!agreed && statusCode === BAD_REQUEST) return call(engine, route, options, read);
    if (options.allow?.includes(statusCode)) return undefined;
    const isJson = response.headers['content-type']?.startsWith('application/json');
    throw dockerError(`Docker reports: ${isJson ? (JSON.parse(body) as Error).message : body.trim()}`);
  });
}

/** Checks that the engine answers, and records the API version to use with it. */
async function ping(agent: Agent, signal?: AbortSignal): Promise<void> {
  const options = { method: 'GET', path: '/_ping', signal, timeoutMs: ANSWER_TIMEOUT_MS };
  const offered = await exchange(agent, options, async (response) => {
    const body = await text(response);
    const version = response.headers['api-version'];
    if (typeof version !== 'string')
      throw unreachable(`status ${response.statusCode}: ${body.trim().slice(0, 200)}`);
    return version;
  });
  const minor = Number(offered.split('.')[1]);
  if (minor < OLDEST_MINOR_VERSION) {
    const hint = 'Install Docker Engine 20.10 or later.';
    throw new KtrdrError('docker-too-old', `Docker's API version ${offered} is too old`, { hint });
  }
  versions.set(agent, `1.${Math.min(minor, NEWEST_MINOR_VERSION)}`);
}

/** One HTTP request. A stop or a removal can take minutes, so pings tell a slow call from a frozen engine. */
async function exchange<T>(
  agent: Agent,
  options: ApiOptions & { method: string; path: string; upgrade?: boolean },
  read: (response: IncomingMessage) => Promise<T>,
): Promise<T> {
  const { method, path, body, upgrade, signal, timeoutMs } = options;
  signal?.throwIfAborted();
  const headers = {
    'content-type': 'application/json',
    ...(upgrade && { connection: 'Upgrade', upgrade: 'tcp' }),
  };
  // Each request in flight listens to the signal, and Node would warn of a leak at eleven.
  if (signal) setMaxListeners(0, signal);
  const outgoing = request({ agent, method, path, headers, signal });
  let timer: NodeJS.Timeout | undefined;
  try {
    return await new Promise<T>((resolve, reject) => {
      timer = timeoutMs
        ? setTimeout(() => reject(unreachable(`no answer in ${timeoutMs / 1000} s`)), timeoutMs)
        : setInterval(() => void ping(agent, signal).catch(reject), PING_INTERVAL_MS);
      const onResponse = (response: IncomingMessage) => {
        if (response.headers['libpod-api-version']) podmanAgents.add(agent);
        read(response).then(resolve, reject);
      };
      outgoing.on('error', reject).on('response', onResponse);
      outgoing.on('upgrade', (response, socket, firstBytes) => {
        socket.unshift(firstBytes);
        onResponse(response);
      });
      outgoing.end(body === undefined ? undefined : JSON.stringify(body));
    });
  } catch (error) {
    outgoing.destroy();
    signal?.throwIfAborted();
    if (error instanceof KtrdrError) throw error;
    throw unreachable((await dialError(outgoing.socket)) || messageOf(error));
  } finally {
    clearTimeout(timer);
  }
}
