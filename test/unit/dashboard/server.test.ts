import { beforeAll, expect, test } from 'vitest';
import { isPortFree } from '../../../src/system/network.ts';
import { sharedWorld } from '../../support/index.ts';
import { type Served, serve } from './serve.ts';

const world = sharedWorld();
let dashboard: Served;

beforeAll(async () => {
  dashboard = await serve(world);
});

const statusOf = async (...call: Parameters<Served['call']>) => (await dashboard.call(...call)).status;

test('the page holds no token, sets no cookie, and may load nothing from elsewhere', async () => {
  const { status, headers, body } = await dashboard.call('/', { headers: { authorization: '' } });
  expect(status).toBe(200);
  expect(body).not.toContain(dashboard.token);
  expect(headers['set-cookie']).toBeUndefined();
  expect(headers['content-security-policy']).toMatch(/default-src 'none'.*frame-ancestors 'none'/);
  expect(headers['content-security-policy']).not.toMatch(/unsafe|\*|http/);
});

test('the API needs the token, in its header', async () => {
  expect(await dashboard.call('/api/sandboxes')).toMatchObject({ status: 200, body: '[]' });
  for (const authorization of ['', 'Bearer ', 'Bearer wrong', dashboard.token]) {
    const headers = { authorization, cookie: `token=${dashboard.token}` };
    expect(await statusOf(`/api/runs?token=${dashboard.token}`, { headers })).toBe(401);
  }
});

test('even with the token, it refuses another origin and another host name', async () => {
  const { port } = dashboard;
  for (const origin of [
    'http://site.invalid',
    `http://web.app--a.localhost:${port}`,
    'http://127.0.0.1:1',
    'null',
  ])
    expect(await statusOf('/api/runs', { headers: { origin } })).toBe(403);
  for (const host of [`site.invalid:${port}`, `localhost.invalid:${port}`])
    for (const path of ['/', '/api/runs']) expect(await statusOf(path, { headers: { host } })).toBe(403);
  expect(await statusOf('/api/runs', { headers: { host: `web.app--a.localhost:${port}` } })).toBe(404);

  const forwarded = { host: 'localhost:9000', origin: 'http://localhost:9000' };
  expect(await statusOf('/api/runs', { headers: forwarded })).toBe(200);
});

test.each([
  ['GET', '/api/sandboxes/a/up', undefined, 404, 'not-found'],
  ['GET', '/api/constructor', undefined, 404, 'not-found'],
  ['GET', '/../package.json', undefined, 404, 'not-found'],
  ['POST', '/api/sandboxes/none/up', undefined, 404, 'sandbox-not-found'],
  ['GET', '/api/runs/none', undefined, 404, 'run-not-found'],
  ['GET', '/api/runs/none/transcript?from=end', undefined, 400, 'bad-request'],
  ['GET', '/api/runs/none/patch?from=--output&to=x', undefined, 409, 'usage'],
  ['POST', '/api/runs/none/redo', '{}', 400, 'bad-request'],
  ['POST', '/api/runs/none/resume', undefined, 404, 'run-not-found'],
  ['POST', '/api/runs/none/answer', '{', 400, 'bad-request'],
  ['POST', '/api/runs/none/answer', '{"answer":1}', 400, 'bad-request'],
  ['POST', '/api/runs/none/answer', JSON.stringify({ answer: 'x'.repeat(300_000) }), 400, 'bad-request'],
])('%s %s is refused with a next step (%#)', async (method, path, body, status, code) => {
  const response = await dashboard.call(path, { method, body });
  expect(response.status).toBe(status);
  expect(JSON.parse(response.body)).toMatchObject({ error: { code, hint: expect.stringMatching(/\w/) } });
});

test('it listens on 127.0.0.1 only', async ({ skip }) => {
  skip(process.platform !== 'linux', 'Only Linux has a second loopback address by default');
  expect(await isPortFree(dashboard.port, 'tcp', '127.0.0.1')).toBe(false);
  expect(await isPortFree(dashboard.port, 'tcp', '127.0.0.2')).toBe(true);
});

test('a port that is taken, or is no port, is an error', async () => {
  const taken = await world.ktrdr(['dashboard', '--port', `${dashboard.port}`]);
  expect(taken).toMatchObject({ status: 1, stderr: expect.stringMatching(/is in use\n.*--port/) });
  expect((await world.ktrdr(['dashboard', '--port', '70000'])).stderr).toContain('There is no port 70000');
});

test('on a terminal it prints a URL with a token of its own, and Ctrl-C closes it', async () => {
  const terminal = world.terminal(['dashboard', '--port', '0']);
  await terminal.waitFor(/http:\/\/127\.0\.0\.1:\d+\/#token=[\w-]{32}[^]*Ctrl-C/);
  expect(terminal.output).not.toContain(dashboard.token);
  terminal.type('\x03');
  expect((await terminal.result).status).toBe(0);
});
