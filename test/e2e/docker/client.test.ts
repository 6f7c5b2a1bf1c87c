// The Engine API client against the real engine, directly and through proxies that the test starts.
import { once } from 'node:events';
import { createServer as createHttpServer } from 'node:http';
import { type AddressInfo, connect, createServer, type Server, type Socket } from 'node:net';
import { join } from 'node:path';
import { createServer as createTlsServer } from 'node:tls';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { engineVersion } from '../../../src/docker/api.ts';
import { listContainers, stopContainers } from '../../../src/docker/containers.ts';
import { type Engine, resolveEndpoint } from '../../../src/docker/engine.ts';
import { execIn } from '../../../src/docker/exec.ts';
import { lastLogLines } from '../../../src/docker/logs.ts';
import { listResources, removeResources } from '../../../src/docker/resources.ts';
import { ENGINE } from '../../support/engine.ts';
import { BUSYBOX, eventually, sharedWorld } from '../../support/index.ts';

const world = sharedWorld();
const { address } = resolveEndpoint({});
const servers: Server[] = [];
let container: string;

beforeAll(async () => {
  container = await runContainer('main', 'seq 3; exec sleep 999');
});
afterAll(() => {
  for (const server of servers) server.close();
});

async function runContainer(name: string, script: string, ...flags: string[]): Promise<string> {
  const options = ['--detach', '--network=none', `--name=${world.tag}-${name}`, ...flags];
  await world.docker('run', ...options, BUSYBOX, 'sh', '-c', script);
  return `${world.tag}-${name}`;
}

async function onSocket(name: string, server: Server): Promise<Engine> {
  servers.push(server);
  await once(server.listen(join(world.path, name)), 'listening');
  return { DOCKER_HOST: `unix://${join(world.path, name)}` };
}

function forward(client: Socket): void {
  const engine = connect({ path: address.replace('unix://', ''), allowHalfOpen: true });
  client
    .on('error', () => engine.destroy())
    .pipe(engine.on('error', () => client.destroy()))
    .pipe(client);
}

async function overTls(): Promise<Engine> {
  const request = 'req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=localhost';
  await world.sh(`openssl ${request} -addext subjectAltName=IP:127.0.0.1 && cp cert.pem ca.pem`);
  const [key, cert] = [world.read('key.pem'), world.read('cert.pem')];
  const server = createTlsServer({ key, cert, ca: cert, requestCert: true, allowHalfOpen: true }, forward);
  servers.push(server);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  return { DOCKER_HOST: `tcp://127.0.0.1:${port}`, DOCKER_TLS_VERIFY: '1', DOCKER_CERT_PATH: world.path };
}

test.each([
  ['a Unix socket', async () => ({ DOCKER_HOST: address })],
  ['TLS with a client certificate', overTls],
])('it lists, execs and reads logs over %s', async (_, engineFor) => {
  const engine = await engineFor();
  expect(await listContainers(engine, { name: [container] })).toMatchObject([
    { name: container, state: 'running' },
  ]);
  const input = 'é'.repeat(1_000_000);
  const result = await execIn(engine, container, ['sh', '-c', 'cat; echo oh >&2; exit 3'], { input });
  expect({ ...result, stdout: result.stdout === input }).toEqual({ status: 3, stdout: true, stderr: 'oh\n' });
  expect(await lastLogLines(engine, container, 2)).toEqual(['2', '3']);
});

test('an exec that ignores its input loses no output, and one that runs out of time has status 137', async () => {
  const { status, stdout } = await execIn({}, container, ['seq', '200000'], {
    input: 'x'.repeat(20_000_000),
  });
  expect([status, stdout.slice(-7)]).toEqual([0, '200000\n']);
  expect((await execIn({}, container, ['sleep', '99'], { timeoutMs: 200 })).status).toBe(137);
});

test.for([false, true])('a long log line comes whole, with tty %s', async (tty, { skip }) => {
  skip(ENGINE.isPodman && tty, "Podman doesn't mark where it splits a terminal's lines");
  const name = await runContainer(`long-${tty}`, 'printf "%040000d\\nend" 0', `--tty=${tty}`);
  await world.docker('wait', name);
  await eventually(async () => expect(await lastLogLines({}, name, 9)).toEqual(['0'.repeat(40_000), 'end']));
});

test('an untagged image is listed and removed, and removing it again is no error', async () => {
  const name = await world.docker('commit', `--change=LABEL test=${world.tag}`, container);
  const id = await world.docker('image', 'inspect', '--format={{.Id}}', name);
  expect(await listResources({}, 'image', { test: world.tag })).toEqual([id]);
  await removeResources({}, 'image', [id, id]);
  expect(await listResources({}, 'image', { test: world.tag })).toEqual([]);
});

test.each([
  [{ DOCKER_HOST: 'unix:///no/such/engine' }, /no\/such\/engine/],
  [{ DOCKER_CONTEXT: 'no-such-context' }, /no-such-context/],
])('nothing counts as removed when %j does not answer', async (engine, reason) => {
  for (const kind of ['container', 'volume'] as const) {
    const failure = { code: 'docker-unreachable', message: expect.stringMatching(reason) };
    await expect(removeResources(engine, kind, [world.tag])).rejects.toMatchObject(failure);
  }
});

test.each([
  [12, 41, '/v1.41/version?'],
  [44, 52, '/v1.44/version?'],
  [48, 100, '/v1.51/version?'],
  [12, 40, 'docker-too-old'],
])('an engine that serves API 1.%i to 1.%i leads to %s', async (oldest, newest, expected) => {
  const server = createHttpServer(({ url = '' }, response) => {
    const asked = Number(/^\/v1\.(\d+)/.exec(url)?.[1] ?? newest);
    const status = asked >= oldest && asked <= newest ? 200 : 400;
    response.writeHead(status, { 'api-version': `1.${newest}` }).end(JSON.stringify({ Version: url }));
  });
  const engine = await onSocket(`api-${newest}`, server);
  expect(await engineVersion(engine, {}).catch(({ code }) => code)).toBe(expected);
});

test('a redirect from a server that is no engine is not an empty list', async () => {
  const server = createHttpServer((_, response) => response.writeHead(302, { location: '/login' }).end());
  await expect(listContainers(await onSocket('other', server), {})).rejects.toMatchObject({
    code: 'docker-unreachable',
  });
});

describe.concurrent('time-outs', () => {
  test('a stop may take longer than the limit on an answer', async () => {
    const name = await runContainer('stubborn', 'exec sleep 999');
    await stopContainers({}, [name], 17, {});
    expect(await listContainers({}, { name: [name] })).toMatchObject([{ state: 'exited', exitCode: 137 }]);
  });

  test('an engine that freezes ends a call that has no limit of its own', async () => {
    let frozen = false;
    const engine = await onSocket(
      'freezes',
      createServer((client) => frozen || forward(client)),
    );
    await engineVersion(engine, {});
    frozen = true;
    await expect(stopContainers(engine, [container], 1, {})).rejects.toThrow(
      'Docker is unreachable: no answer',
    );
  });

  test('doctor gives a verdict on a frozen engine', async () => {
    const env = { ...(await onSocket('frozen', createServer())), DOCKER_CONTEXT: undefined };
    expect(await world.ktrdr(['doctor'], { env })).toMatchObject({
      status: 1,
      stdout: expect.stringContaining('engine: Docker is unreachable: no answer'),
    });
  });
});
