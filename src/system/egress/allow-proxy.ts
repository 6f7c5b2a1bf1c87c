import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { createServer, type IncomingMessage, request, type Server, type ServerResponse } from 'node:http';
import { connect, type Socket } from 'node:net';
import { networkInterfaces } from 'node:os';
import { type Duplex, pipeline } from 'node:stream';
import { explain, KtrdrError } from '../errors.ts';
import { type Destination, formatDestination, isListed, parseDestination, usableAddresses } from './allow.ts';
import { openTunnel, proxyFor } from './upstream.ts';

const CONNECT_TIMEOUT_MS = 10_000;
const HTTP_PORT = 80;

/** Who uses the proxy. */
export interface ProxyClient {
  /** As the subject of a message. */
  name: string;
  /** Whether it may send plain HTTP to a listed host and port, besides opening tunnels. */
  plainHttp: boolean;
  /** Public subnets that count as private, besides this machine's own addresses. */
  localRanges: readonly string[];
}

const AGENT: ProxyClient = { name: 'The agent', plainHttp: false, localRanges: [] };

/** The only way out for an agent and for an untrusted sandbox's services: connections to the hosts in `agent.allow`. */
export function allowProxy(
  rules: readonly Destination[],
  warn: (message: string, hint: string) => void,
  env: NodeJS.ProcessEnv,
  client = AGENT,
): Server {
  const dial = (authority: string) => open(rules, authority, env, client);
  const replyTo = (error: unknown) => {
    const { code, message, hint } = explain(error);
    if (code !== 'host-refused') return { status: 502, reason: 'Bad Gateway', text: `${message}\n` };
    warn(message, hint);
    return { status: 403, reason: 'Not in agent.allow', text: `${message}. ${hint}\n` };
  };

  const server = createServer((incoming, response) => {
    passOn(incoming, response, client, dial).catch((error: unknown) => {
      const { status, reason, text } = replyTo(error);
      if (response.headersSent) response.destroy();
      else response.writeHead(status, reason).end(text);
    });
  });
  return server.on('connect', ({ url = '' }, socket: Duplex, head: Buffer) => {
    // The server stops listening for errors here, and a client that hangs up must not crash us.
    socket.on('error', () => {});
    dial(url).then(
      (upstream) => {
        socket.write('HTTP/1.1 200 Connected\r\n\r\n');
        upstream.write(head);
        pipeline(socket, upstream, socket, () => {});
      },
      (error: unknown) => {
        const { status, reason, text } = replyTo(error);
        socket.end(`HTTP/1.1 ${status} ${reason}\r\n\r\n${text}`).resume();
      },
    );
  });
}

/** Passes a plain HTTP request on. */
async function passOn(
  incoming: IncomingMessage,
  response: ServerResponse,
  client: ProxyClient,
  dial: (authority: string) => Promise<Socket>,
): Promise<void> {
  const url = new URL(incoming.url ?? '');
  if (!client.plainHttp) {
    const hint = `Only HTTPS leaves the container. ${howToAllow(url.hostname)}`;
    throw new KtrdrError('host-refused', `${client.name} was refused plain HTTP to ${url.hostname}`, {
      hint,
    });
  }
  if (url.protocol !== 'http:') throw new Error('HTTPS needs a tunnel: use CONNECT');
  const socket = await dial(`${url.hostname}:${url.port || HTTP_PORT}`);
  // Another Host header could choose another site on the same server.
  const headers = { ...incoming.headers, host: url.host, connection: 'close' };
  const path = url.pathname + url.search;
  const outgoing = request({ method: incoming.method, path, headers, createConnection: () => socket });
  response.once('close', () => socket.destroy());
  pipeline(incoming, outgoing, () => {});
  const [answer] = (await once(outgoing, 'response')) as [IncomingMessage];
  outgoing.on('error', () => response.destroy());
  pipeline(answer, response.writeHead(answer.statusCode ?? 502, answer.rawHeaders), () => {});
}

async function open(
  rules: readonly Destination[],
  authority: string,
  env: NodeJS.ProcessEnv,
  client: ProxyClient,
): Promise<Socket> {
  const destination = parseDestination(authority);
  if (!destination) throw new Error('That is not a host and a port');
  // This comes before the look-up, as a look-up would itself carry data out.
  if (!isListed(rules, destination)) throw refusal(client, destination, destination);

  const proxy = proxyFor(destination, 'https', env);
  const found = await lookup(destination.host, { all: true }).catch((error: unknown) => {
    // On some networks only the proxy can resolve outside names.
    if (proxy) return [];
    throw error;
  });
  const resolved = found.map(({ address }) => address);
  const own = Object.values(networkInterfaces()).flatMap((list = []) => list.map(({ address }) => address));
  const usable = usableAddresses(rules, destination, resolved, [...own, ...client.localRanges]);
  const host = resolved.find((address) => !usable.includes(address));
  // A proxy may choose any of the addresses.
  if (host && (proxy || usable.length === 0))
    throw refusal(client, destination, { ...destination, host }, `, which is at the private address ${host}`);
  if (proxy) return openTunnel(proxy, destination, env);

  // By address, so that a second look-up can't return another address.
  for (const address of usable) {
    const socket = connect({ host: address, port: destination.port, allowHalfOpen: true, noDelay: true });
    try {
      await once(socket, 'connect', { signal: AbortSignal.timeout(CONNECT_TIMEOUT_MS) });
      return socket;
    } catch {
      socket.destroy();
    }
  }
  throw new Error(`${authority} doesn't answer`);
}

function refusal({ name }: ProxyClient, asked: Destination, toList: Destination, reason = ''): KtrdrError {
  const message = `${name} was refused ${formatDestination(asked)}${reason}`;
  return new KtrdrError('host-refused', message, { hint: howToAllow(formatDestination(toList)) });
}

function howToAllow(entry: string): string {
  return `To allow it, add to the main checkout's ktrdr.yaml:  agent: { allow: [${JSON.stringify(entry)}] }`;
}
