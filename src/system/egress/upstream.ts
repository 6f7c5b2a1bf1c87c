// Connections to outside hosts, through the proxy that the user's variables name.
import { once } from 'node:events';
import http, { type ClientRequest, type IncomingMessage, type RequestOptions } from 'node:http';
import https from 'node:https';
import { isIP, type Socket } from 'node:net';
import { unescape } from 'node:querystring';
import { connect } from 'node:tls';
import { urlToHttpOptions } from 'node:url';
import ipaddr from 'ipaddr.js';
import { KtrdrError } from '../errors.ts';
import { type Destination, proxyUrl } from './allow.ts';
import { trustedCertificates } from './certificates.ts';

const TUNNEL_TIMEOUT_MS = 30_000;

/** The proxy for a destination, by curl's rules for the variables. This machine itself is always reached directly. */
export function proxyFor(
  destination: Destination,
  protocol: 'http' | 'https',
  env: NodeJS.ProcessEnv,
): URL | undefined {
  const variable = [`${protocol}_proxy`, `${protocol.toUpperCase()}_PROXY`].find((name) => env[name]);
  const exceptions = (env.no_proxy || env.NO_PROXY || '').toLowerCase().split(/[\s,]+/);
  const isDirect = [...exceptions, 'localhost', '127.0.0.0/8', '::1'].some((one) => covers(one, destination));
  if (!variable || isDirect) return undefined;

  const proxy = proxyUrl(env[variable] ?? '');
  if (proxy && ['http:', 'https:'].includes(proxy.protocol)) return proxy;
  // The value isn't shown, as it may hold a password.
  throw new KtrdrError('bad-proxy', `${variable} is not an http or https URL`, {
    hint: 'Give it a URL such as http://proxy.example.com:3128, or unset it. SOCKS is not supported.',
  });
}

/** Whether an entry of `NO_PROXY` matches: `*`, an address, a subnet, or a domain with its subdomains and an optional port. */
function covers(entry: string, { host, port }: Destination): boolean {
  if (entry === '*') return true;
  if (ipaddr.isValidCIDR(entry)) {
    const [address, subnet] = [isIP(host) ? ipaddr.parse(host) : undefined, ipaddr.parseCIDR(entry)];
    return address?.kind() === subnet[0].kind() && address.match(subnet);
  }
  const domain = entry.replace(/^\*?\.|[[\]]/g, '');
  return [host, `${host}:${port}`].some((name) => name === domain || name.endsWith(`.${domain}`));
}

/** Asks a proxy for a TCP connection to the destination. */
export async function openTunnel(
  proxy: URL,
  { host, port }: Destination,
  env: NodeJS.ProcessEnv,
): Promise<Socket> {
  const path = `${isIP(host) === 6 ? `[${host}]` : host}:${port}`;
  const request = requestToProxy(proxy, { method: 'CONNECT', path, headers: { host: path } }, env).end();
  const connected = once(request, 'connect', { signal: AbortSignal.timeout(TUNNEL_TIMEOUT_MS) });
  const [{ statusCode }, socket, head] = (await connected.catch((error: unknown) => {
    request.on('error', () => {}).destroy();
    throw error;
  })) as [IncomingMessage, Socket, Buffer];
  if (statusCode !== 200) {
    socket.destroy();
    throw new Error(`the proxy ${proxy.host} answered ${statusCode}`);
  }
  socket.unshift(head);
  return socket;
}

/** Starts a request as the user's other programs would: through their proxy, and trusting their certificates. */
export async function requestOutside(
  url: URL,
  options: Pick<RequestOptions, 'method' | 'signal'> & { headers: http.OutgoingHttpHeaders },
  env: NodeJS.ProcessEnv,
): Promise<ClientRequest> {
  const isSecure = url.protocol === 'https:';
  const host = urlToHttpOptions(url).hostname ?? '';
  const destination = { host, port: Number(url.port) || (isSecure ? 443 : 80) };
  const proxy = proxyFor(destination, isSecure ? 'https' : 'http', env);
  const headers = { ...options.headers, host: url.host };
  if (!isSecure) {
    return proxy
      ? requestToProxy(proxy, { ...options, headers, path: url.href }, env)
      : http.request(url, options);
  }
  const { context: secureContext } = trustedCertificates(env);
  const direct = { ...options, secureContext };
  if (!proxy) return https.request(url, direct);

  const socket = await openTunnel(proxy, destination, env);
  const createConnection = () => connect({ socket, host, servername: isIP(host) ? '' : host, secureContext });
  return https.request(url, { ...options, headers, createConnection });
}

function requestToProxy(
  proxy: URL,
  options: Omit<RequestOptions, 'headers'> & { headers: http.OutgoingHttpHeaders },
  env: NodeJS.ProcessEnv,
): ClientRequest {
  const login = Buffer.from(unescape(`${proxy.username}:${proxy.password}`)).toString('base64');
  const headers = { ...options.headers, ...(proxy.username && { 'proxy-authorization': `Basic ${login}` }) };
  if (proxy.protocol === 'http:') return http.request(proxy.origin, { ...options, headers, agent: false });
  // Node would otherwise check the proxy's certificate against the Host header.
  const tls = {
    servername: isIP(proxy.hostname) ? '' : proxy.hostname,
    secureContext: trustedCertificates(env).context,
  };
  return https.request(proxy.origin, { ...options, ...tls, headers, agent: false });
}
