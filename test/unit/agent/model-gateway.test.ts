import { once } from 'node:events';
import { createServer, type IncomingMessage, request, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { modelAccess, parseRetryAfter } from '../../../src/agent/models/anthropic.ts';
import { ModelGateway } from '../../../src/agent/relay/model-gateway.ts';

async function listen(server: Server): Promise<number> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return (server.address() as AddressInfo).port;
}

async function gatewayWith(env: NodeJS.ProcessEnv) {
  const seen: IncomingMessage[] = [];
  const warnings: string[] = [];
  const api = createServer((incoming, response) => response.end(`${seen.push(incoming)}`));
  const access = modelAccess({ ANTHROPIC_BASE_URL: `http://127.0.0.1:${await listen(api)}/base/`, ...env });
  const port = await listen(new ModelGateway(access, (message) => warnings.push(message)).server);
  const post = async (path: string) => {
    const headers = {
      'x-api-key': 'stand-in',
      authorization: 'Bearer stand-in',
      'anthropic-beta': 'b',
      host: 'other.test',
    };
    const [answer] = await once(
      request({ host: '127.0.0.1', port, path, method: 'POST', headers }).end(),
      'response',
    );
    return answer.resume().statusCode;
  };
  return { api, seen, warnings, post };
}

test.each([
  [{ ANTHROPIC_API_KEY: 'key\n' }, 'key', undefined],
  [{ CLAUDE_CODE_OAUTH_TOKEN: 'token', ANTHROPIC_API_KEY: '' }, undefined, 'Bearer token'],
  [{ CLAUDE_CODE_OAUTH_TOKEN: 'token', ANTHROPIC_API_KEY: 'key' }, 'key', undefined],
])('%j replaces what the container sent', async (env, key, authorization) => {
  const { seen, post } = await gatewayWith(env);
  expect(await post('/v1/messages?beta=true')).toBe(200);
  const [{ url, headers }] = seen as [IncomingMessage];
  expect(url).toBe('/base/v1/messages?beta=true');
  expect([headers['x-api-key'], headers.authorization, headers['anthropic-beta']]).toEqual([
    key,
    authorization,
    'b',
  ]);
  expect(headers.host).toMatch(/^127\.0\.0\.1:/);
});

test('only calls to the model are passed on', async () => {
  const { seen, post } = await gatewayWith({ ANTHROPIC_API_KEY: 'key' });
  for (const path of [
    '/v1/files',
    '/v1/messages/batches',
    '/v1/messages/../../admin',
    '/v1/messages/%2e%2e/files',
  ]) {
    expect(await post(path)).toBe(404);
  }
  expect(seen).toEqual([]);
});

test('with no credential the answer is 401, and with no API 502 and a warning', async () => {
  expect(await (await gatewayWith({})).post('/v1/messages')).toBe(401);
  const { api, post, warnings } = await gatewayWith({ ANTHROPIC_API_KEY: 'key' });
  await once(api.close(), 'close');
  expect(await post('/v1/messages')).toBe(502);
  expect(warnings).toEqual([expect.stringContaining('ECONNREFUSED')]);
});

test('bad variables are named, and their values are not shown', () => {
  expect(() => modelAccess({ ANTHROPIC_BASE_URL: 'localhost:1' })).toThrow('ANTHROPIC_BASE_URL is not');
  expect(() => modelAccess({ ANTHROPIC_API_KEY: 'sec\nret' })).toThrow(
    /^ANTHROPIC_API_KEY contains a line break/,
  );
});

test('the wait comes from retry-after, or from the reset of a used-up subscription', () => {
  const reset = { 'anthropic-ratelimit-unified-reset': '100' };
  expect(parseRetryAfter({ 'retry-after': '7' }, 0)).toBe(7000);
  expect(parseRetryAfter({ ...reset, 'anthropic-ratelimit-unified-status': 'rejected' }, 40_000)).toBe(
    60_000,
  );
  expect(parseRetryAfter(reset, 40_000)).toBeUndefined();
});
