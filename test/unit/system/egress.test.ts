import { once } from 'node:events';
import { createServer, type IncomingMessage, request } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { connect } from 'node:net';
import { pipeline } from 'node:stream';
import { text } from 'node:stream/consumers';
import { expect, test, vi } from 'vitest';
import { parseAllowList, parseDestination } from '../../../src/system/egress/allow.ts';
import { allowProxy } from '../../../src/system/egress/allow-proxy.ts';
import { isCertificateError } from '../../../src/system/egress/certificates.ts';
import { proxyFor, requestOutside } from '../../../src/system/egress/upstream.ts';
import { testWorld } from '../../support/index.ts';
import { listen, selfSigned } from '../../support/servers.ts';

// No name is looked up for real.
vi.mock('node:dns/promises', () => ({ lookup: () => Promise.reject(new Error('ENOTFOUND')) }));

test.each([
  ['', 'api.example.test', true],
  ['*', 'api.example.test', false],
  ['example.test', 'api.example.test', false],
  ['a.test, .Example.test', 'api.example.test', false],
  ['a.test *.example.test', 'api.example.test', false],
  ['ample.test', 'example.test', true],
  ['example.test:8443', 'example.test:8443', false],
  ['example.test:8443', 'example.test', true],
  ['fd00::/8,10.0.0.0/8', '10.1.2.3', false],
  ['10.0.0.0/8', '11.1.2.3', true],
  ['[fd00::1]', '[fd00::1]', false],
  ['', 'localhost:11434', false],
  ['', '127.0.0.1', false],
])('with NO_PROXY=%j, %s uses the proxy: %s', (NO_PROXY, asked, isProxied) => {
  const proxy = proxyFor(parseDestination(asked)!, 'https', { HTTPS_PROXY: 'proxy.test:3128', NO_PROXY });
  expect(proxy?.href).toBe(isProxied ? 'http://proxy.test:3128/' : undefined);
});

test('a proxy that we cannot use is named, without its password', () => {
  expect(() => proxyFor({ host: 'a.test', port: 443 }, 'https', { https_proxy: 'socks5://a:b@c' })).toThrow(
    /^https_proxy is not an http or https URL$/,
  );
});

/** A company's proxy, which alone knows where `api.invalid` is. */
async function companyProxy(apiPort: number) {
  const seen: IncomingMessage[] = [];
  const server = createServer((incoming, response) => response.end(`plain ${incoming.url}`));
  server.on('connect', (incoming, client) => {
    seen.push(incoming);
    if (!incoming.headers['proxy-authorization']) return void client.end('HTTP/1.1 407 Log in\r\n\r\n');
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    pipeline(client, connect(apiPort, '127.0.0.1'), client, () => {});
  });
  return { seen, address: `127.0.0.1:${await listen(server)}` };
}

async function get(url: string, env: NodeJS.ProcessEnv): Promise<string> {
  const [response] = await once((await requestOutside(new URL(url), { headers: {} }, env)).end(), 'response');
  return text(response);
}

test("requests go through the user's proxy, and trust the user's certificates", async () => {
  const { path, ...identity } = await selfSigned(testWorld(), 'api.invalid');
  const api = await listen(
    createSecureServer(identity, ({ headers }, response) => response.end(headers.host)),
  );
  const { seen, address } = await companyProxy(api);
  const HTTPS_PROXY = `http://me:p%40ss@${address}`;

  expect(await get('https://api.invalid/', { HTTPS_PROXY, SSL_CERT_FILE: path })).toBe('api.invalid');
  expect(seen).toMatchObject([
    { url: 'api.invalid:443', headers: { 'proxy-authorization': `Basic ${btoa('me:p@ss')}` } },
  ]);
  expect(await get(`https://127.0.0.1:${api}/`, { HTTPS_PROXY, NODE_EXTRA_CA_CERTS: path })).toContain(
    '127.0.0.1',
  );
  expect(await get('http://api.invalid/v1', { HTTP_PROXY: address })).toBe('plain http://api.invalid/v1');

  await expect(get('https://api.invalid/', { HTTPS_PROXY })).rejects.toSatisfy(isCertificateError);
  await expect(get('https://other.invalid/', { HTTPS_PROXY, SSL_CERT_FILE: path })).rejects.toSatisfy(
    isCertificateError,
  );
  await expect(get('https://api.invalid/', { HTTPS_PROXY: address })).rejects.toThrow('answered 407');
});

test("an allowed host is reached through the user's proxy, which hears of no other", async () => {
  const { seen, address } = await companyProxy(
    await listen(createServer((_, response) => response.end('hello'))),
  );
  const env = { HTTPS_PROXY: `http://me:pass@${address}` };
  const port = await listen(allowProxy(parseAllowList(['api.invalid']), () => {}, env));
  const tunnel = (path: string) =>
    once(request({ host: '127.0.0.1', port, method: 'CONNECT', path }).end(), 'connect');

  const [, socket] = await tunnel('api.invalid:443');
  socket.write('GET / HTTP/1.0\r\n\r\n');
  expect(await text(socket)).toMatch(/hello$/);
  const [refusal, refused] = await tunnel('other.invalid:443');
  refused.destroy();
  expect([refusal.statusCode, seen.length]).toEqual([403, 1]);
});
