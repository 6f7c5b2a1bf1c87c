import { mkdirSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { basePort, type Files, testWorld, type World, webService } from '../../support/index.ts';

async function setUp(files: Files = {}) {
  const world = testWorld();
  const port = basePort();
  const project = await world.project({ 'compose.yaml': { services: { web: webService(port) } }, ...files });
  return { world, port, project };
}

function registry(world: World): { instances: object } {
  return JSON.parse(world.at(world.ktrdrHome).read('sandbox/instances.json'));
}

test('create makes a worktree, its .env.sandbox and a registry entry', async () => {
  const { world, port, project } = await setUp();
  const sandbox = await project.createSandbox('My Feature');
  const id = `${project.name}--my-feature`;
  const path = join(world.path, id);

  expect(sandbox.info).toMatchObject({
    id,
    name: 'my-feature',
    slot: 1,
    path,
    branch: id,
    status: 'stopped',
  });
  expect(sandbox.info.ports).toMatchObject([
    { service: 'web', target: 80, published: port + 1, protocol: 'tcp' },
  ]);
  expect(await project.git('worktree', 'list')).toContain(path);
  expect(await sandbox.git('status', '--porcelain')).toBe('');
  expect(sandbox.read('.env.sandbox').split('\n')).toEqual(
    expect.arrayContaining([
      `INSTANCE_ID=${id}`,
      `COMPOSE_PROJECT_NAME=${id}`,
      'SLOT_NUMBER=1',
      `WEB_PORT=${port + 1}`,
    ]),
  );
  const entry = { instance_id: id, slot: 1, path, is_worktree: true, parent_repo: project.path };
  expect(registry(world)).toEqual({
    version: 1,
    instances: { [id]: { ...entry, created_at: expect.any(String) } },
  });
});

test('an existing folder is status 3; a slot that is taken, invalid or unavailable is 1; a git failure is 2', async () => {
  const { world, project } = await setUp({ 'ktrdr.yaml': { slots: 2 } });
  const refusal = async (...args: string[]) => {
    const { status, stderr } = await project.ktrdr(['sandbox', 'create', ...args]);
    return `${status} ${stderr}`;
  };
  await project.createSandbox('a');
  mkdirSync(`${project.path}--b`);

  expect(await refusal('a')).toMatch(/^3 /);
  expect(await refusal('b')).toMatch(/^3 Error: Directory already exists/);
  expect(await refusal('c', '--slot', '1')).toMatch(/^1 Error: Slot 1 already in use/);
  expect(await refusal('c', '--slot', '0')).toMatch(/^1 Error: Slot must be 1-2/);
  expect(await refusal('c', '--slot', '3')).toMatch(/^1 Error: Slot must be 1-2/);
  expect(await refusal('c', '--branch', 'main')).toMatch(/^2 [^]*main/);
  await project.createSandbox('d');
  expect(await refusal('c')).toMatch(/^1 Error: All 2 sandbox slots are in use/);
  expect(Object.keys(registry(world).instances)).toHaveLength(2);
});

test('a slot whose port is busy is skipped, unless --slot names it', async () => {
  const { port, project } = await setUp();
  const holder = createServer().listen(port + 1, '127.0.0.1');
  onTestFinished(() => void holder.close());

  const refused = await project.ktrdr(['sandbox', 'create', 'a', '--slot', '1']);
  expect(refused).toMatchObject({ status: 1, stderr: expect.stringContaining(String(port + 1)) });
  expect((await project.createSandbox('a')).info.slot).toBe(2);
});

test('create works from a subfolder and from another sandbox', async () => {
  const { project } = await setUp({ 'deep/down/file': '' });
  const first = await project.at('deep/down').createSandbox('first');
  const second = await first.at('deep').createSandbox('second');
  expect([first.path, second.path]).toEqual([`${project.path}--first`, `${project.path}--second`]);
});

test('create checks out a branch that exists only on a remote', async () => {
  const { world, project: origin } = await setUp();
  await origin.git('switch', '--create', 'feature/remote');
  await origin.commit({ 'remote.txt': '' });
  await origin.git('switch', 'main');
  await world.git('clone', origin.path, `clone-${world.tag}`);

  const sandbox = await world.at(`clone-${world.tag}`).createSandbox('a', '--branch', 'feature/remote');
  expect(sandbox.has('remote.txt')).toBe(true);
  expect(await sandbox.git('rev-parse', '--abbrev-ref', '@{upstream}')).toBe('origin/feature/remote');
});

test('create starts from --base, and says when it resumes an old branch', async () => {
  const { project } = await setUp();
  await project.commit({ 'newer.txt': '' });
  const sandbox = await project.createSandbox('a', '--base', 'HEAD~1');
  expect(sandbox.has('newer.txt')).toBe(false);
  await sandbox.commit({ 'work.txt': '' });
  await project.ktrdrOk(['sandbox', 'destroy', 'a', '--force']);

  const { stderr } = await project.ktrdrOk(['sandbox', 'create', 'a']);
  expect(stderr).toMatch(/resum/i);
  expect(sandbox.has('work.txt')).toBe(true);
});

test('list shows every project, cleans stale entries, and frees their slots', async () => {
  const { world, project } = await setUp();
  expect((await world.ktrdrOk(['sandbox', 'list'])).stdout).toContain('No sandbox instances found.');
  expect((await world.ktrdrOk(['sandbox', 'list', '--json'])).json).toEqual([]);

  const other = await world.project(
    { 'compose.yaml': { services: { web: webService(basePort()) } } },
    'other',
  );
  const stale = await project.createSandbox('stale');
  const kept = await project.createSandbox('kept');
  await other.createSandbox('elsewhere');
  rmSync(stale.path, { recursive: true });

  const { stdout } = await world.ktrdrOk(['sandbox', 'list']);
  expect(stdout).toContain('Cleaned 1 stale entries');
  expect(stdout).toMatch(new RegExp(`kept +2 +stopped +${kept.port('web')} .*${kept.id} +clean`));
  expect(stdout).toContain('elsewhere');
  expect(registry(world).instances).not.toHaveProperty(stale.id);
  expect((await project.createSandbox('next')).info.slot).toBe(1);
});
