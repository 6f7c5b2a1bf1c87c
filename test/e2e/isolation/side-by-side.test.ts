// One stack that fixes everything that Compose lets it fix, running three times at once.
import { createSocket } from 'node:dgram';
import { beforeAll, expect, test } from 'vitest';
import type { Folder, Project, SandboxFolder } from '../../support/folder.ts';
import {
  BUSYBOX,
  basePort,
  eventually,
  httpText,
  idleService,
  sharedWorld,
  webService,
} from '../../support/index.ts';
import { variablesOf } from './support.ts';

const world = sharedWorld();
const { tag } = world;
const port = basePort(50);
const third = 1 + (Number.parseInt(tag.slice(2), 16) % 250);
const address = (last: number) => `10.199.${third}.${last}`;

const compose = {
  name: `fixed-${tag}`,
  services: {
    web: webService(port, {
      container_name: `web-${tag}`,
      ports: [`${port}:80`, `${port + 1}:80`, `${port}:80/udp`],
      volumes: ['.:/www:ro', 'data:/data', 'outside:/outside', 'cache:/cache'],
      networks: { back: { ipv4_address: address(10) } },
    }),
    sidecar: idleService({
      network_mode: `container:web-${tag}`,
      volumes_from: [`container:web-${tag}`],
      depends_on: ['web'],
    }),
    app: idleService({
      build: '.',
      image: `app-${tag}`,
      environment: { WEB_ADDRESS: address(10) },
      networks: ['back'],
    }),
    worker: idleService({ image: `app-${tag}:latest`, pull_policy: 'never', network_mode: 'none' }),
  },
  volumes: {
    data: { name: `data-${tag}` },
    outside: { name: `outside-${tag}`, external: true },
    cache: { name: `cache-${tag}` },
  },
  networks: {
    back: { name: `back-${tag}`, ipam: { config: [{ subnet: `${address(0)}/24`, gateway: address(254) }] } },
  },
};

let main: Project;
let a: SandboxFolder;
let b: SandboxFolder;

const inEach = <T>(work: (folder: Folder) => Promise<T>) => Promise.all([main, a, b].map(work));
// Plain Compose, which must find each checkout's own stack.
const exec = (folder: Folder, service: string, script: string) =>
  folder.docker('compose', 'exec', '-T', service, 'sh', '-c', script);

beforeAll(async () => {
  main = await world.project({
    'compose.yaml': compose,
    'ktrdr.yaml': { share: ['cache'] },
    Dockerfile: `FROM ${BUSYBOX}\nCOPY who /who\n`,
    who: 'main',
  });
  await main.docker('volume', 'create', `outside-${tag}`);
  await main.docker('compose', 'build');
  await main.docker('compose', 'up', '--detach');
  [a, b] = [await main.createSandbox('a'), await main.createSandbox('b')];
  await Promise.all([a, b].map((sandbox) => sandbox.commit({ who: sandbox.info.name })));
  await Promise.all([a, b].map((sandbox) => sandbox.ktrdrOk(['sandbox', 'up'])));
});

test('each answers on its own ports, adjacent ones too', async () => {
  const who = (host: number) => eventually(() => httpText(`http://127.0.0.1:${host}/who`));
  const tcp = ({ info }: SandboxFolder) => info.ports.filter(({ protocol }) => protocol === 'tcp');
  const ports = [port, port + 1, ...[a, b].flatMap(tcp).map(({ published }) => published)];
  expect(await Promise.all(ports.map(who))).toEqual(['main', 'main', 'a', 'a', 'b', 'b']);
});

test('a UDP port keeps the number of its TCP twin, on loopback only', async () => {
  const published = await a.docker('port', await a.container('web'));
  expect(published).toContain(`80/udp -> 127.0.0.1:${a.port('web')}`);
  expect(published).not.toContain('0.0.0.0');
  const socket = createSocket('udp4');
  const error = await new Promise((resolve) =>
    socket.once('error', resolve).bind(a.port('web'), '127.0.0.1', () => resolve(undefined)),
  );
  socket.close();
  expect(error).toMatchObject({ code: 'EADDRINUSE' });
});

test("the old container name leads to each stack's own container", async () => {
  const answers = await inEach((folder) => exec(folder, 'app', `wget -qO- http://web-${tag}/who`));
  expect(answers).toEqual(['main', 'a', 'b']);
});

test("network_mode and volumes_from join each stack's own container", async () => {
  const answers = await inEach((folder) =>
    exec(folder, 'sidecar', 'wget -qO- http://127.0.0.1/who; cat /www/who'),
  );
  expect(answers).toEqual(['mainmain', 'aa', 'bb']);
});

test('fixed and external volumes are separate, and a shared one is not', async () => {
  await inEach((folder) =>
    exec(folder, 'web', 'for v in data outside cache; do touch /$v/$(cat /www/who); done'),
  );
  const seen = await inEach((folder) =>
    exec(folder, 'web', 'echo $(ls /data) $(ls /outside) / $(ls /cache)'),
  );
  expect(seen).toEqual(['main main / a b main', 'a a / a b main', 'b b / a b main']);
});

test('fixed addresses move together, each stack on a network of its own', async () => {
  const answers = await inEach((folder) =>
    exec(folder, 'app', 'echo $WEB_ADDRESS $(wget -qO- http://$WEB_ADDRESS/who)'),
  );
  expect(answers.map((answer) => answer.replace(/^\d+\.\d+\.\d+/, ''))).toEqual([
    '.10 main',
    '.10 a',
    '.10 b',
  ]);
  expect(new Set(answers.map((answer) => answer.split(' ')[0])).size).toBe(3);
  expect(await exec(a, 'app', 'ip route')).toMatch(/default via \S+\.254 /);
  expect(await exec(a, 'app', `nc -w 1 ${address(10)} 80 </dev/null && echo reached || echo apart`)).toBe(
    'apart',
  );
});

test("a built image, and a service that reuses it, hold each branch's own code", async () => {
  expect(await inEach((folder) => exec(folder, 'app', 'cat /who'))).toEqual(['main', 'a', 'b']);
  expect(await inEach((folder) => exec(folder, 'worker', 'cat /who'))).toEqual(['main', 'a', 'b']);
  expect(await main.docker('run', '--rm', '--network=none', `app-${tag}`, 'cat', '/who')).toBe('main');
});

test('git status stays clean', async () => {
  expect(await inEach((folder) => folder.git('status', '--porcelain'))).toEqual(['', '', '']);
});

test('the next up follows a branch that adds and drops services, and the other ports stay', async () => {
  const before = variablesOf(b);
  const { worker: _dropped, ...kept } = compose.services;
  const admin = webService(basePort(), { networks: ['back'] });
  b.write({ 'compose.yaml': { ...compose, services: { admin, ...kept } } });
  await b.ktrdrOk(['sandbox', 'up']);

  const { ADMIN_PORT, ...others } = variablesOf(b);
  expect(others).toEqual(before);
  expect(await httpText(`http://127.0.0.1:${ADMIN_PORT}/who`)).toBe('b');
  expect(await b.container('worker')).toBe('');
});

test("a plain down -v, and destroy, take only the sandbox's own", async () => {
  await Promise.all([
    a.docker('compose', 'down', '--volumes'),
    main.ktrdrOk(['sandbox', 'destroy', 'b', '--force']),
  ]);
  const volumes = await main.docker('volume', 'ls', '--quiet', `--filter=name=${tag}`);
  expect(volumes.split('\n')).toEqual([`cache-${tag}`, `data-${tag}`, `outside-${tag}`]);
  expect(await exec(main, 'web', 'echo $(ls /data) / $(ls /cache)')).toBe('main / a b main');
});
