// The proxy against a service that answers with any bytes. It listens on the sandbox's port, in place of a container.
import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import { createServer, type Socket } from 'node:net';
import { beforeAll, expect, test } from 'vitest';
import { basePort, sharedWorld, webService } from '../../support/index.ts';
import { type Served, serve } from '../../unit/dashboard/serve.ts';

const world = sharedWorld();
let dashboard: Served;
let host: string;
let port: number;
let answer: (socket: Socket, received: string) => void;

beforeAll(async () => {
  const project = await world.project({ 'compose.yaml': { services: { web: webService(basePort()) } } });
  const sandbox = await project.createSandbox('a');
  dashboard = await serve(world);
  [host, port] = [`web.${sandbox.id}.localhost:${dashboard.port}`, sandbox.port('web')];
  const service = createServer((socket) => {
    let received = '';
    socket.on('error', () => {}).on('data', (chunk) => answer(socket, (received += chunk)));
  });
  await once(service.listen(port, '127.0.0.1'), 'listening');
  return () => void service.close();
});

function get(head: string) {
  answer = (socket) => socket.end(`HTTP/1.1 ${head}\r\ncontent-length: 0\r\n\r\n`, 'latin1');
  return dashboard.call('/', { headers: { host } });
}

test.each([
  ['302 Found\r\nlocation: http://localhost:undefined/', 302],
  ['302 Found\r\nlocation: //[', 302],
  ['099 Low', 502],
  ['200 O\x7fK', 200],
  ['200 OK\r\ntrailer: x', 200],
  ['101 Switching\r\nconnection: upgrade\r\nupgrade: other', 502],
  ['nonsense', 502],
])('after %j the answer is %d, and the dashboard still serves', async (head, status) => {
  expect((await get(head)).status).toBe(status);
  expect((await dashboard.call('/')).status).toBe(200);
});

test("a redirect to the service's own port stays on the proxied name, however it spells the host", async () => {
  const redirect = async (to: string) => (await get(`302 Found\r\nlocation: ${to}`)).headers.location;
  for (const own of ['localhost', '127.0.0.1', '[::1]', '0.0.0.0', host.replace(/:\d+$/, '')])
    expect(await redirect(`http://${own}:${port}/a?b#c`)).toBe(`http://${host}/a?b#c`);
  for (const other of ['../a', `http://localhost:${port + 1}/`, `http://example.test:${port}/`])
    expect(await redirect(other)).toBe(other);
});

test("an event stream's headers come before its first event", async () => {
  answer = (socket) => socket.write('HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n');
  const outgoing = request({ host: '127.0.0.1', port: dashboard.port, headers: { host } }).end();
  const [response] = (await once(outgoing, 'response')) as [IncomingMessage];
  expect(response.headers['content-type']).toBe('text/event-stream');
  response.destroy();
});

test('an offer of HTTP/2 is ignored, and the request is served with its body', async () => {
  answer = (socket, received) =>
    received.endsWith('the body') && socket.end(`HTTP/1.1 200 OK\r\n\r\n${received}`);
  const offer = { connection: 'Upgrade, HTTP2-Settings', upgrade: 'h2c', 'http2-settings': '' };
  const { body } = await dashboard.call('/', {
    method: 'POST',
    headers: { host, ...offer },
    body: 'the body',
  });
  expect(body).toMatch(/^POST \/ [^]*the body$/);
  expect(body).not.toContain('h2c');
  expect((await dashboard.call('/api/runs', { headers: offer })).status).toBe(200);
});
