import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { connect, type Socket } from 'node:net';
import { networkInterfaces } from 'node:os';
import { type Duplex, pipeline } from 'node:stream';
import { explain, KtrdrError } from '../errors.ts';
import { type Destination, formatDestination, isListed, parseDestination, usableAddresses } from './allow.ts';
import { openTunnel, proxyFor } from './upstream.ts';

const CONNECT_TIMEOUT_MS = 10_000;

/** The agent's only way out, other than to the model: tunnels to the hosts in `agent.allow`. */
export function allowProxy(
  rules: readonly Destination[],
  warn: (message: string, hint: string) => void,
  env: NodeJS.ProcessEnv,
): Server {
  const server = createServer((request, response) => {
    const host = URL.parse(request.url ?? '')?.hostname ?? 'a host';
    const message = `The agent was refused plain HTTP to ${host}`;
    const hint = `Only HTTPS leaves the container. ${howToAllow(host)}`;
    warn(message, hint);
    response.writeHead(403).end(`${message}. ${hint}\n`);
  });
  return server.on('connect', ({ url = '' }, client: Duplex, head: Buffer) => {
    // The server stops listening for errors here, and a client that hangs up must not crash us.
    client.on('error', () => {});
    open(rules, url, env).then(
      (upstream) => {
        client.write('HTTP/1.1 200 Connected\r\n\r\n');
        upstream.write(head);
        pipeline(client, upstream, client, () => {});
      },
      (error: unknown) => {
        const { code, message, hint } = explain(error);
        if (code !== 'host-refused')
          return client.end(`HTTP/1.1 502 Bad Gateway\r\n\r\n${message}\n`).resume();
        warn(message, hint);
        return client.end(`HTTP/1.1 403 Not in agent.allow\r\n\r\n${message}. ${hint}\n`).resume();
      },
    );
  });
}

async function open(
  rules: readonly Destination[],
  authority: string,
  env: NodeJS.ProcessEnv,
): Promise<Socket> {
  const destination = parseDestination(authority);
  if (!destination) throw new Error('That is not a host and a port');
  // This comes before the look-up, as a look-up would itself carry data out.
  if (!isListed(rules, destination)) throw refusal(destination, destination);

  const proxy = proxyFor(destination, 'https', env);
  const found = await lookup(destination.host, { all: true }).catch((error: unknown) => {
    // On some networks only the proxy can resolve outside names.
    if (proxy) return [];
    throw error;
  });
  const resolved = found.map(({ address }) => address);
  const own = Object.values(networkInterfaces()).flatMap((list = []) => list.map(({ address }) => address));
  const usable = usableAddresses(rules, destination, resolved, own);
  const host = resolved.find((address) => !usable.includes(address));
  // A proxy may choose any of the addresses.
  if (host && (proxy || usable.length === 0))
    throw refusal(destination, { ...destination, host }, `, which is at the private address ${host}`);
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

function refusal(asked: Destination, toList: Destination, reason = ''): KtrdrError {
  const message = `The agent was refused ${formatDestination(asked)}${reason}`;
  return new KtrdrError('host-refused', message, { hint: howToAllow(formatDestination(toList)) });
}

function howToAllow(entry: string): string {
  return `To allow it, add to the main checkout's ktrdr.yaml:  agent: { allow: [${JSON.stringify(entry)}] }`;
}
