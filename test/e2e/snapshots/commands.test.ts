import { beforeAll, describe, expect, test } from 'vitest';
import { findSandbox } from '../../../src/sandbox/find.ts';
import { deleteSnapshot, listSnapshots, saveSnapshot } from '../../../src/sandbox/snapshots/index.ts';
import { NEEDS_CGROUPS } from '../../support/engine.ts';
import { type Project, type SandboxFolder, sharedWorld } from '../../support/index.ts';
import { inService, readyService, snapshotVolumes } from './support.ts';

describe('snapshots of one stack, in turn', NEEDS_CGROUPS, () => {
  const world = sharedWorld();
  const compose = {
    services: {
      db: readyService({ volumes: ['data:/data', '/anonymous', 'cache:/cache', './uploads:/uploads'] }),
      reader: readyService({ volumes: ['data:/data:ro'] }),
    },
    volumes: { data: {}, cache: {} },
  };
  const write = (id: string, text: string) =>
    inService(world, id, 'db', `for d in data anonymous cache; do echo ${text} > /$d/file; done`);
  const read = async (id: string) =>
    (await inService(world, id, 'db', 'cat /data/* /anonymous/* /cache/*')).split('\n');
  const snapshot = (...args: string[]) => ['sandbox', 'snapshot', ...args];
  let project: Project;
  let a: SandboxFolder;

  beforeAll(async () => {
    project = await world.project({
      'compose.yaml': compose,
      'ktrdr.yaml': { share: ['cache'] },
      '.gitignore': '.env\n',
    });
    a = await project.createSandbox('a', '--up');
  });

  test('save pauses only the writers, and names what it leaves out', async () => {
    await write(a.id, 'one');
    const { json, stderr } = await a.ktrdrOk(snapshot('save', 'first', '--json'));
    expect(json).toMatchObject({
      copied: ['data', 'db:/anonymous'],
      held: ['db'],
      commit: await a.git('rev-parse', 'HEAD'),
    });
    expect(stderr).toMatch(/Not covered: db:\/cache \(shared volume .*db:\/uploads \(bind mount/);
    expect((await a.ktrdrOk(['sandbox', 'status'])).stdout).not.toContain('unhealthy');
    expect((await a.ktrdr(snapshot('save', 'first'))).stderr).toContain('already a snapshot named first');
  });

  test('restore asks first, then replaces all but the shared data', async () => {
    await write(a.id, 'two');
    await inService(world, a.id, 'db', 'echo later > /data/later');
    expect(await a.ktrdr(snapshot('restore', 'first'))).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('--force'),
    });
    expect(await read(a.id)).toEqual(['two', 'later', 'two', 'two']);

    await world.docker('pause', await a.container('reader'));
    const { stdout } = await a.ktrdrOk(snapshot('restore', 'first'), { input: 'y\n' });
    expect(stdout).toContain('paused meanwhile: db, reader');
    expect(await read(a.id)).toEqual(['one', 'one', 'two']);
    expect(await inService(world, a.id, 'reader', 'ls -A /data')).toBe('file');
  });

  test("a group's snapshots are apart from people's", async () => {
    world.enter();
    const sandbox = await findSandbox({ cwd: a.path });
    await saveSnapshot(sandbox, { name: 'first', group: 'run' });
    expect(await listSnapshots(sandbox)).toMatchObject([{ name: 'first' }]);
    expect(await listSnapshots(sandbox, { group: 'run' })).toMatchObject([{ name: 'first', group: 'run' }]);
    await deleteSnapshot(sandbox, { name: 'first', group: 'run' });
    expect(await listSnapshots(sandbox)).toHaveLength(1);
  });

  test('after down, save still finds the anonymous volume, and restore fills it', async () => {
    await write(a.id, 'three');
    await a.ktrdrOk(['sandbox', 'down']);
    await a.ktrdrOk(snapshot('save', 'first', '--force'));
    expect(await snapshotVolumes(world)).toHaveLength(2);
    await a.ktrdrOk(snapshot('restore', 'first', '--force'));
    await a.ktrdrOk(['sandbox', 'up']);
    expect(await read(a.id)).toEqual(['three', 'three', 'three']);
  });

  test('a snapshot outlives its sandbox, and fills a branch with other volumes as far as it can', async () => {
    await project.ktrdrOk(['sandbox', 'destroy', 'a', '--force']);
    await project.ktrdrOk(['sandbox', 'prune', '--force']);
    expect((await project.ktrdrOk(snapshot('list'))).stdout).toMatch(
      /first .* kB +a +[0-9a-f]{7} +data, db:\/anonymous/,
    );

    const db = readyService({ volumes: ['data:/data', 'extra:/extra', '/other', './uploads:/uploads'] });
    await project.commit({ 'compose.yaml': { services: { db }, volumes: { data: {}, extra: {} } } });
    const { status, stderr } = await project.ktrdr([
      'sandbox',
      'create',
      'b',
      '--data-from',
      'first',
      '--up',
    ]);
    expect(status).toBe(1);
    expect(stderr).toContain('The copy is incomplete. It lacks this data: db:/anonymous');
    expect(stderr).toContain('Volume db:/anonymous of snapshot first was left out');
    expect(stderr).toContain('Volume extra is missing from snapshot first');
    expect(await inService(world, `${project.name}--b`, 'db', 'cat /data/file')).toBe('three');
  });

  test('main is the project that Compose itself finds, and keeps running', async () => {
    const name = `renamed-${world.tag}`;
    project.write({ '.env': `COMPOSE_PROJECT_NAME=${name}\n` });
    const early = await project.ktrdr(['sandbox', 'create', 'c', '--data-from', 'main']);
    expect(early.stderr).toContain(`no volumes to copy from main (Compose project ${name})`);
    expect(world.has(`${project.name}--c`)).toBe(false);

    await project.docker('compose', 'up', '--detach');
    await inService(world, name, 'db', 'echo main | tee /data/file /other/file');
    const { stderr } = await project.ktrdrOk(['sandbox', 'create', 'c', '--data-from', 'main', '--up']);
    expect(stderr).toContain(`Not covered: db:/uploads (bind mount of ${project.path}/uploads)`);
    expect(
      await inService(world, `${project.name}--c`, 'db', 'cat /data/file /other/file; rm /data/file'),
    ).toBe('main\nmain');
    expect(await inService(world, name, 'db', 'cat /data/file')).toBe('main');
  });

  test("a fork is refused when main's volumes would be its own", async () => {
    project.write({ '.env': `COMPOSE_PROJECT_NAME=${project.name}--twin\n` });
    const volume = await world.docker('volume', 'create', `${project.name}--twin_data`);
    const { json } = await project.ktrdr(['sandbox', 'create', 'twin', '--data-from', 'main', '--json']);
    expect(json).toMatchObject({ error: { code: 'name-invalid' } });
    expect(await world.docker('volume', 'rm', volume)).toBe(volume);
    project.write({ '.env': '' });
  });

  test("a fork's containers are made from the files as a create hook leaves them", async () => {
    project.write({ 'ktrdr.yaml': { hooks: { create: 'sed -i s/extra/hooked/g compose.yaml' } } });
    const { stderr } = await project.ktrdr(['sandbox', 'create', 'd', '--data-from', 'first']);
    expect(stderr).toContain('Volume hooked is missing from snapshot first');
    expect(world.read(`${project.name}--d/compose.yaml`)).not.toContain('extra');
  });

  test('a snapshot is safe from a volume prune, is refused once it has lost a volume, and delete asks first', async () => {
    const [volume = ''] = await snapshotVolumes(world);
    const unused = () => world.docker('volume', 'ls', '--quiet', '--filter=dangling=true');
    const dropProtection = async () =>
      world.docker('rm', await world.docker('ps', '--all', '--quiet', `--filter=volume=${volume}`));
    expect(await unused()).not.toContain(volume);
    await dropProtection();
    expect((await project.ktrdrOk(snapshot('list', '--json'))).json).toMatchObject([{ missing: [] }]);
    expect(await unused()).not.toContain(volume);

    await dropProtection();
    await world.docker('volume', 'rm', volume);
    expect((await project.ktrdrOk(snapshot('list'))).stdout).toContain('data (gone), db:/anonymous');
    const { json } = await project.ktrdr(snapshot('restore', 'first', '--force', '--sandbox', 'b', '--json'));
    expect(json).toMatchObject({ error: { code: 'data-missing' } });
    expect((await project.ktrdr(snapshot('delete', 'first'))).stderr).toContain('nothing was changed');
    expect(await snapshotVolumes(world)).toHaveLength(1);
    await project.ktrdrOk(snapshot('delete', 'first'), { input: 'y\n' });
    expect(await snapshotVolumes(world)).toEqual([]);
  });
});
