// An untrusted sandbox's network. "Outside" is a container of the test's own, on the engine's host network.
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { networkInterfaces } from 'node:os';
import { beforeAll, expect, test } from 'vitest';
import { ENGINE } from '../../support/engine.ts';
import {
  basePort,
  httpText,
  idleService,
  NODE,
  NODE_FULL,
  type Project,
  type SandboxFolder,
  sharedWorld,
  webService,
} from '../../support/index.ts';

/** An npm registry with one package, `greeting`. It answers any other path with "outside". */
const REGISTRY = `
fs.mkdirSync('/tmp/package');
fs.writeFileSync('/tmp/package/package.json', JSON.stringify({ name: 'greeting', version: '1.0.0' }));
child_process.execSync('tar czf greeting.tgz package', { cwd: '/tmp' });
http.createServer(({ url, headers }, response) => {
  const version = { name: 'greeting', version: '1.0.0', dist: { tarball: 'http://' + headers.host + '/greeting.tgz' } };
  if (url === '/greeting.tgz') return response.end(fs.readFileSync('/tmp/greeting.tgz'));
  const packument = { name: 'greeting', 'dist-tags': { latest: '1.0.0' }, versions: { '1.0.0': version } };
  response.end(url === '/greeting' ? JSON.stringify(packument) : 'outside');
}).listen(process.argv[2], process.argv[1]);`;

/** Serves the installed package's name, and echoes UDP. */
const APP = `
const { name } = require('/tmp/node_modules/greeting/package.json');
require('http').createServer((_, response) => response.end(name)).listen(80);
const udp = require('dgram').createSocket('udp4', (message, { port, address }) => udp.send(message, port, address)).bind(53);`;

const CAP_NET_RAW = 1n << 13n;

const world = sharedWorld();
let project: Project;
let sandbox: SandboxFolder;
let outside: string;

const setAllow = (...allow: string[]) =>
  project.write({ 'ktrdr.yaml': { agent: { image: NODE_FULL, command: ['true'], allow } } });
const inService = async (service: string, script: string) =>
  sandbox.docker('exec', await sandbox.container(service), 'sh', '-c', script);
const get = (service: string, address: string) =>
  inService(service, `timeout 20 wget -qO- http://${address}/ || echo unreachable`);
const curl = (flags: string) => inService('app', `curl -sS -m 20 -x "$HTTP_PROXY" ${flags} 2>&1; true`);

/** An address of the engine's host network that containers can reach. Rootless Podman's bridges aren't on that network. */
async function hostAddress(): Promise<string> {
  if (!ENGINE.isPodman)
    return world.docker('network', 'inspect', 'bridge', '--format={{(index .IPAM.Config 0).Gateway}}');
  const addresses = Object.values(networkInterfaces()).flatMap((found) => found ?? []);
  return addresses.findLast(({ family }) => family === 'IPv4')?.address ?? '';
}

beforeAll(async () => {
  const host = await hostAddress();
  const port = String(basePort());
  outside = `${host}:${port}`;
  await world.docker(
    'run',
    '-d',
    `--name=outside-${world.tag}`,
    '--network=host',
    NODE,
    'node',
    '-e',
    REGISTRY,
    host,
    port,
  );

  const install = `npm install greeting --prefix=/tmp --registry=http://${outside} --no-audit --no-update-notifier`;
  const services = {
    app: idleService({
      image: NODE_FULL,
      command: ['sh', '-c', `${install} && exec node /app/app.cjs`],
      ports: [`${basePort()}:80`, `${basePort()}:53/udp`],
      volumes: ['.:/app:ro'],
    }),
    web: webService(basePort(), { volumes: ['.:/www:ro', '/data'] }),
    bridged: idleService({ network_mode: 'bridge' }),
  };
  project = await world.project({ 'compose.yaml': { services }, 'app.cjs': APP, 'index.html': 'web' });
  setAllow();
  sandbox = await project.createSandbox('a', '--up');
});

test('a running stack is closed before an agent starts, and a refused host comes with the line that allows it', async () => {
  expect([await get('web', outside), await get('bridged', outside)]).toEqual(['outside', 'outside']);
  await inService('web', 'echo kept >/data/file');

  const { stderr } = await sandbox.ktrdrOk(['agent', 'run', 'work']);
  expect(stderr).toContain(`A service was refused ${outside}`);
  expect(stderr).toContain(`agent: { allow: ["${outside}"] }`);
  expect([await get('web', outside), await get('bridged', outside)]).toEqual(['unreachable', 'unreachable']);
  expect(await inService('web', 'cat /data/file')).toBe('kept');
});

test('a service installs packages at start from an allowed host, and its published ports work', async () => {
  setAllow(outside);
  await sandbox.ktrdrOk(['sandbox', 'up']);
  expect([await httpText(sandbox.url('app')), await httpText(sandbox.url('web'))]).toEqual([
    'greeting',
    'web',
  ]);
  expect(await curl(`--proxytunnel http://${outside}/`)).toBe('outside');

  const udp = createSocket('udp4');
  const { published } = sandbox.info.ports.find(({ protocol }) => protocol === 'udp') ?? {};
  udp.send('echo', published, '127.0.0.1');
  expect(String((await once(udp, 'message').finally(() => udp.close()))[0])).toBe('echo');
});

test('services reach each other, and have no route, resolver or raw socket that leads out', async () => {
  expect([await get('web', 'app'), await get('bridged', 'web')]).toEqual(['greeting', 'web']);
  expect(await get('web', outside)).toBe('unreachable');
  const subnet = await sandbox.docker(
    'network',
    'inspect',
    `${sandbox.id}_default-closed`,
    '--format={{(index .IPAM.Config 0).Subnet}}',
  );
  const onHost = await world.docker(
    'run',
    '--rm',
    '--network=host',
    NODE,
    'node',
    '-p',
    'JSON.stringify(os.networkInterfaces())',
  );
  expect(onHost).not.toContain(`"${subnet.replace('0/24', '')}`);
  expect(
    await sandbox.docker('inspect', '--format={{.HostConfig.Dns}}', await sandbox.container('web')),
  ).toBe('[127.0.0.1]');
  const capabilities = await inService('web', "sed -n 's/^CapBnd:./0x/p' /proc/self/status");
  expect(BigInt(capabilities) & CAP_NET_RAW).toBe(0n);
});

test('the router is not among the services', async () => {
  for (const args of [['status'], ['status', '--json'], ['logs']])
    expect((await sandbox.ktrdrOk(['sandbox', ...args])).stdout).not.toMatch(/router|"ready"/);
});

test('"*" opens neither the host nor a private address', async () => {
  setAllow('*');
  await sandbox.ktrdrOk(['sandbox', 'up', '--no-wait']);
  expect(await curl(`http://${outside}/`)).toContain('which is at the private address');
  expect(await curl(`--proxytunnel http://${outside}/`)).toContain('403');
});

test('trust opens the network again, and down removes the router', async () => {
  const leftOf = (...kind: string[]) =>
    world.docker(...kind, '--quiet', `--filter=label=com.docker.compose.project=${sandbox.id}`);
  await sandbox.ktrdrOk(['sandbox', 'trust', '--force']);
  await sandbox.ktrdrOk(['sandbox', 'up']);
  expect(await get('web', outside)).toBe('outside');
  expect(await httpText(sandbox.url('app'))).toBe('greeting');
  expect(await inService('web', 'cat /data/file')).toBe('kept');
  expect((await leftOf('ps', '--all')).split('\n')).toHaveLength(3);

  setAllow(outside);
  await sandbox.ktrdrOk(['agent', 'run', 'work']);
  expect((await leftOf('ps')).split('\n')).toHaveLength(4);
  await sandbox.ktrdrOk(['sandbox', 'down']);
  expect([await leftOf('ps', '--all'), await leftOf('network', 'ls')]).toEqual(['', '']);
});
