import { chmodSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { resolveEndpoint } from '../../../src/docker/engine.ts';
import type { DoctorReport } from '../../../src/doctor/doctor.ts';
import { BUSYBOX, type Folder, idleService, testWorld, type World } from '../../support/index.ts';

const FILES = { 'compose.yaml': { services: { web: idleService({ volumes: ['.:/app'] }) } } };

async function doctor(folder: Folder, env?: NodeJS.ProcessEnv) {
  const { status, json } = await folder.ktrdr(['doctor', '--json'], { env });
  const { checks } = json as DoctorReport;
  const check = (name: string) => checks.find((found) => found.name === name);
  return { status, check, failed: checks.filter(({ ok }) => !ok).map(({ name }) => name) };
}

/** The real engine, as if it ran without cgroups in a virtual machine that shares no folder. */
async function engineInMachine(world: World): Promise<NodeJS.ProcessEnv> {
  const socketPath = resolveEndpoint({}).address.replace('unix://', '');
  const server = createServer(async (incoming, outgoing) => {
    const { method, url: path } = incoming;
    if (path?.includes('/info')) return void outgoing.end('{"CgroupDriver": "none"}');
    const body = (await text(incoming)).replace(/"(Source|device)":"/, '$&/not-shared');
    request({ socketPath, method, path, headers: { 'content-type': 'application/json' } }, (response) =>
      response.pipe(outgoing.writeHead(response.statusCode ?? 500, response.headers)),
    ).end(body);
  });
  const path = join(world.path, 'engine.sock');
  await new Promise<void>((resolve) => server.listen(path, resolve));
  onTestFinished(() => void server.close());
  return { DOCKER_HOST: `unix://${path}`, DOCKER_CONTEXT: undefined };
}

test('what only agents need is a warning, with its next step', async () => {
  const world = testWorld();
  const project = await world.project({ ...FILES, 'ktrdr.yaml': { agent: { image: `agent-${world.tag}` } } });
  const bare = await doctor(project);
  expect(bare.status).toBe(0);
  expect(bare.check('agent credential')).toMatchObject({
    warning: true,
    hint: expect.stringContaining('ANTHROPIC_API_KEY'),
  });
  expect(bare.check('agent image')).toMatchObject({
    warning: true,
    hint: expect.stringContaining('agent.image'),
  });
  expect((await project.ktrdrOk(['doctor'])).stdout).toMatch(/^! agent image: [^]*^Sandboxes will work/m);

  project.write({ 'ktrdr.yaml': { agent: { image: BUSYBOX } } });
  const { check } = await doctor(project, { ANTHROPIC_API_KEY: 'dummy' });
  for (const name of ['agent credential', 'agent image', 'storage mount', 'project mount'])
    expect(check(name)).toEqual({ name, ok: true, detail: expect.not.stringContaining('dummy') });
});

test("an engine that can't see our folders, or pause", async () => {
  const world = testWorld();
  const project = await world.project(FILES);
  const env = await engineInMachine(world);
  const { status, failed, check } = await doctor(project, env);
  expect([status, failed]).toEqual([1, ['project mount']]);
  expect(check('project mount')?.detail).toContain("the stack's mounts would be empty");
  expect(check('storage mount')).toMatchObject({
    warning: true,
    hint: expect.stringContaining('KTRDR_HOME'),
  });
  expect(check('pause')).toMatchObject({ warning: true, hint: expect.stringContaining('cgroup v2') });

  project.write({ 'compose.yaml': { services: { web: idleService() } } });
  expect((await doctor(project, env)).status).toBe(0);
});

test("a Compose that can't read our folder, as in Docker's snap, fails doctor and up with one hint", async () => {
  const world = testWorld();
  const sandbox = await (await world.project(FILES)).createSandbox('a');
  const real = (await world.sh('command -v docker')).stdout.trim();
  world.write({
    'snap/docker': `#!/bin/sh
for word; do
  case $word in --file="$KTRDR_HOME"/*) echo "open \${word#*=}: permission denied" >&2; exit 1 ;; esac
done
exec "${real}" "$@"\n`,
  });
  const env = { PATH: `${world.path}/snap:${world.env.PATH}` };
  const { failed, check } = await doctor(sandbox, env);
  expect([failed, check('compose')?.hint]).toEqual([['compose'], expect.stringContaining('Set KTRDR_HOME')]);
  expect((await sandbox.ktrdr(['sandbox', 'up'], { env })).stderr).toContain('Set KTRDR_HOME');
});

test('an engine that is out of reach is reported once', async () => {
  const world = testWorld();
  world.write({ 'closed.sock': '' });
  chmodSync(join(world.path, 'closed.sock'), 0);
  const env = { DOCKER_HOST: `unix://${world.path}/closed.sock`, DOCKER_CONTEXT: undefined };
  const { failed, check } = await doctor(await world.project(FILES), env);
  expect([failed, check('pause'), check('agent image')]).toEqual([['engine'], undefined, undefined]);
  // No mode stops root.
  expect(check('engine')?.hint).toContain(process.getuid?.() === 0 ? 'Start Docker' : 'docker group');
});

test("in a sandbox, doctor and up name the keys that its branch can't set", async () => {
  const project = await testWorld().project({ ...FILES, 'ktrdr.yaml': { checks: ['true'] } });
  const sandbox = await project.createSandbox('a');
  sandbox.write({ 'ktrdr.yaml': { checks: ['true'], shell: 'web' } });
  const { check } = await doctor(sandbox);
  expect(check('configuration')?.detail).toContain('a valid ktrdr.yaml in the main checkout');
  expect(check('branch configuration')?.detail).toContain('a valid ktrdr.yaml in sandbox a');

  sandbox.write({ 'ktrdr.yaml': { checks: ['false'], shell: 'web', hooks: { up: 'false' } } });
  const message = /ignored, and come from the main checkout: hooks, checks$/m;
  expect((await doctor(sandbox)).check('branch configuration')?.detail).toMatch(message);
  expect((await sandbox.ktrdrOk(['sandbox', 'up'])).stderr).toMatch(message);

  sandbox.write({ 'ktrdr.yaml': 'shel: web\n' });
  expect((await doctor(sandbox)).failed).toEqual(['branch configuration']);
});

test('proposes what ktrdr.yaml lacks, and --write adds that alone', async () => {
  const mine = '# Ours\r\nagent:\r\n  allow: [] # nothing\r\n';
  const project = await testWorld().project({
    'docker/compose.dev.yml': FILES['compose.yaml'],
    'docker/compose.prod.yml': FILES['compose.yaml'],
    'package.json': JSON.stringify({ scripts: { test: 'jest' }, dependencies: {} }),
    'package-lock.json': '{}',
    'ktrdr.yaml': mine,
  });
  expect((await project.ktrdr(['doctor'])).stdout).toMatch(/Proposed for ktrdr.yaml[^]*setup: npm ci/);
  expect(project.read('ktrdr.yaml')).toBe(mine);

  expect((await project.ktrdrOk(['doctor', '--write'])).stdout).toContain('all of it can be isolated');
  const added = '  setup: npm ci\ncompose:\n  - docker/compose.dev.yml\nchecks:\n  - npm test\n';
  expect(project.read('ktrdr.yaml')).toBe(mine + added.replaceAll('\n', '\r\n'));
  expect((await project.ktrdrOk(['doctor', '--json'])).json).toMatchObject({ proposals: [] });
});
