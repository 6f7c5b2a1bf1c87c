// One sandbox goes through its life, so these tests run in order.

import { once } from 'node:events';
import { createServer } from 'node:net';
import { beforeAll, expect, test } from 'vitest';
import { NEEDS_CGROUPS } from '../../support/engine.ts';
import {
  BUSYBOX,
  basePort,
  httpText,
  idleService,
  type Project,
  type SandboxFolder,
  sharedWorld,
  webService,
} from '../../support/index.ts';

const world = sharedWorld();
let project: Project;
let sandbox: SandboxFolder;

const up = (...flags: string[]) => sandbox.ktrdrOk(['sandbox', 'up', ...flags]);
const inStore = (script: string) => sandbox.ktrdrOk(['sandbox', 'exec', 'store', '--', 'sh', '-c', script]);
const owned = (...list: string[]) =>
  world.docker(...list, '--quiet', `--filter=label=com.docker.compose.project=${sandbox.id}`);
const startTimes = async () =>
  world.docker('inspect', '--format={{.Id}} {{.State.StartedAt}}', ...(await owned('ps')).split('\n'));
const listed = async () =>
  ((await world.ktrdrOk(['sandbox', 'list', '--json'])).json as { status: string }[])[0]?.status;
const dockerfile = (version: string) => ({ Dockerfile: `FROM ${BUSYBOX}\nENV VERSION=${version}\n` });

beforeAll(async () => {
  const store = idleService({
    image: undefined,
    build: '.',
    volumes: ['data:/data'],
    healthcheck: { test: 'true', interval: '1s' },
  });
  const web = webService(basePort(), { depends_on: { store: { condition: 'service_healthy' } } });
  project = await world.project({
    'compose.yaml': { services: { store, web }, volumes: { data: {} } },
    'index.html': 'hello',
    ...dockerfile('1'),
  });
  sandbox = await project.createSandbox('a');
});

test('up names a port that something else holds, with status 3', async () => {
  const holder = createServer().listen(sandbox.port('web'), '127.0.0.1');
  await once(holder, 'listening');
  const { status, stderr } = await sandbox.ktrdr(['sandbox', 'up']);
  await once(holder.close(), 'close');
  expect(status).toBe(3);
  expect(stderr).toMatch(new RegExp(`port ${sandbox.port('web')} \\(web\\)[^]*init --slot`));
});

test('up builds and starts the containers', async () => {
  expect(await listed()).toBe('stopped');
  expect((await up()).stdout).toContain('Starting instance: a (slot 1)');
  expect(await httpText(sandbox.url('web'))).toBe('hello');
  expect(await listed()).toBe('running');
});

test('up on a running stack restarts nothing', async () => {
  const before = await startTimes();
  await up();
  expect(await startTimes()).toBe(before);
});

test('up revives a half-dead stack', async () => {
  await world.docker('kill', await sandbox.container('web'));
  expect(await listed()).toBe('partial (1/2)');
  await up();
  expect(await httpText(sandbox.url('web'))).toBe('hello');
});

test('up revives a paused container and a removed one', NEEDS_CGROUPS, async () => {
  await world.docker('pause', await sandbox.container('store'));
  await world.docker('rm', '--force', await sandbox.container('web'));
  await up();
  expect(await httpText(sandbox.url('web'))).toBe('hello');
  expect(await listed()).toBe('running');
});

test('up --build runs the new image', async () => {
  sandbox.write(dockerfile('2'));
  await up('--build');
  expect((await inStore('echo $VERSION')).stdout).toBe('2\n');
});

test('down removes the containers and keeps the data, and up works straight after it', async () => {
  await inStore('touch /data/row');
  await httpText(sandbox.url('web'));
  await sandbox.ktrdrOk(['sandbox', 'down']);
  expect(await owned('ps', '--all')).toBe('');
  await up();
  expect((await inStore('ls /data')).stdout).toBe('row\n');
});

test('down --volumes removes the data', async () => {
  const { json } = await sandbox.ktrdrOk(['sandbox', 'down', '--volumes', '--json']);
  expect(json).toMatchObject({ id: sandbox.id });
  expect(await owned('volume', 'ls')).toBe('');
  expect(await listed()).toBe('stopped');
});

test('init --slot moves a running sandbox, with its data', async () => {
  await up();
  await inStore('touch /data/moved');
  const { json } = await sandbox.ktrdrOk(['sandbox', 'init', '--slot', '4', '--json']);
  const published = sandbox.port('web') + 3;
  expect(json).toMatchObject({ id: sandbox.id, slot: 4, ports: [{ published }] });
  await up();
  expect(await httpText(`http://127.0.0.1:${published}/`)).toBe('hello');
  await expect(httpText(sandbox.url('web'))).rejects.toThrow();
  expect((await inStore('ls /data')).stdout).toBe('moved\n');
});

test('destroy asks first, and takes the end of input for a no', async () => {
  expect((await sandbox.ktrdr(['sandbox', 'destroy'], { input: 'n\n' })).status).toBe(1);
  expect(await sandbox.ktrdr(['sandbox', 'destroy'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('--force'),
  });
  expect(await listed()).toBe('running');
});

test('destroy removes the containers, volumes, worktree and registry entry', async () => {
  const destroy = sandbox.terminal(['sandbox', 'destroy']);
  await destroy.waitFor('[y/N]');
  destroy.type('y\r');
  expect(await destroy.result).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("Instance 'a' destroyed"),
  });

  expect([await owned('ps', '--all'), await owned('volume', 'ls'), await owned('network', 'ls')]).toEqual([
    '',
    '',
    '',
  ]);
  expect(sandbox.has()).toBe(false);
  expect(await project.git('worktree', 'list')).not.toContain(sandbox.path);
  expect(world.at(world.ktrdrHome).read('sandbox/instances.json')).not.toContain(sandbox.id);
});

test('destroy --keep-worktree leaves the folder, and needs no containers', async () => {
  const kept = await project.createSandbox('kept');
  await kept.ktrdrOk(['sandbox', 'destroy', '--keep-worktree', '--force']);
  expect(kept.has('index.html')).toBe(true);
  expect(await listed()).toBeUndefined();
  expect((await kept.ktrdr(['sandbox', 'up'])).status).toBe(1);
});
