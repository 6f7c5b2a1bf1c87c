import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { NEEDS_CGROUPS } from '../../support/engine.ts';
import { eventually, type Project, type SandboxFolder, sharedWorld } from '../../support/index.ts';
import { COPYING, inService, readyService, snapshotVolumes, stallAfter, wrapDocker } from './support.ts';

const FLUSHING = 'exec * -ec *sync -f*';
const COMMITTING = 'exec *mkdir */committed';

describe('a copy that is interrupted', NEEDS_CGROUPS, () => {
  const world = sharedWorld();
  const restore = ['sandbox', 'snapshot', 'restore', 'good', '--force'];
  let project: Project;
  let a: SandboxFolder;

  const inDb = (script: string) => inService(world, a.id, 'db', script);
  const write = (text: string) => inDb(`echo ${text} | tee /data/file /small/file`);
  const content = async () => (await inDb('cat /data/file /small/file; ls -A /data')).split('\n');
  const state = async () => world.docker('inspect', '--format={{.State.Status}}', await a.container('db'));
  const journals = () => readdirSync(join(world.ktrdrHome, 'copies'));

  /** As when the machine goes down: the guard ends with ktrdr. */
  const killGuard = () => {
    const { guard } = JSON.parse(world.read(`home/.ktrdr/copies/${journals()[0]}`));
    process.kill(-guard.pid, 'SIGKILL');
  };

  beforeAll(async () => {
    wrapDocker(world);
    const small = { driver_opts: { type: 'tmpfs', device: 'tmpfs', o: 'size=4m' } };
    const db = readyService({ volumes: ['data:/data', 'small:/small'] });
    project = await world.project({ 'compose.yaml': { services: { db }, volumes: { data: {}, small } } });
    a = await project.createSandbox('a', '--up');
    await write('saved');
    await inDb('head -c 1500000 /dev/urandom > /small/ballast');
    await a.ktrdrOk(['sandbox', 'snapshot', 'save', 'good']);
    await write('live');
  });

  test('kill -9 in a save unpauses the services by itself, and leaves no half snapshot', async () => {
    const saving = await stallAfter(world, a, COPYING, ['sandbox', 'snapshot', 'save', 'half']);
    expect(await state()).toBe('paused');
    await saving.waitFor(/Copied .* of 1\.5\d* MB/);
    await saving.killGroup();
    await eventually(async () => expect(await state()).toBe('running'));
    expect((await a.ktrdrOk(['sandbox', 'snapshot', 'list', '--json'])).json).toMatchObject([
      { name: 'good' },
    ]);
    expect(await snapshotVolumes(world)).toHaveLength(2);
  });

  test("a save's services run again before the copy is on disk, and the snapshot exists only after", async () => {
    const saving = await stallAfter(world, a, FLUSHING, ['sandbox', 'snapshot', 'save', 'half']);
    expect(await state()).toBe('running');
    process.kill(saving.child.pid as number, 'SIGSTOP');
    killGuard();
    await saving.killGroup();
    expect((await a.ktrdrOk(['sandbox', 'snapshot', 'list', '--json'])).json).toMatchObject([
      { name: 'good' },
    ]);
    expect(await snapshotVolumes(world)).toHaveLength(2);
  });

  test('Ctrl-C in a restore leaves the old data', async () => {
    const restoring = await stallAfter(world, a, COPYING, restore);
    expect((await restoring.killGroup('SIGINT')).status).toBe(130);
    expect(await content()).toEqual(['live', 'live', 'file']);
  });

  test('a full disk leaves the old data, and the services running', async () => {
    await inDb('head -c 2000000 /dev/urandom > /small/more');
    expect((await a.ktrdr([...restore, '--json'])).json).toMatchObject({ error: { code: 'disk-full' } });
    expect(await content()).toEqual(['live', 'live', 'file']);
    expect(await inDb('rm /small/more; ls -A /small')).toBe('ballast\nfile');
  });

  test('with the guard dead too, the next command drops a restore that was not committed', async () => {
    const restoring = await stallAfter(world, a, COPYING, restore);
    killGuard();
    await restoring.killGroup();
    expect(await state()).toBe('paused');
    expect((await world.ktrdrOk(['sandbox', 'list'])).stderr).toContain(
      'Cleaned up after an interrupted copy',
    );
    expect(await content()).toEqual(['live', 'live', 'file']);
  });

  test('the next command completes a committed restore, not under a running service, and starts nothing', async () => {
    const restoring = await stallAfter(world, a, COMMITTING, restore);
    process.kill(restoring.child.pid as number, 'SIGSTOP');
    killGuard();
    await restoring.killGroup();
    // The helper is lost as well, and with it what the tmpfs volume held.
    const { plan } = JSON.parse(world.read(`home/.ktrdr/copies/${journals()[0]}`));
    await world.docker('rm', '--force', plan.helper);
    expect(await state()).toBe('exited');
    // As `restart: always` does when the engine comes back.
    await world.docker('start', await a.container('db'));
    expect((await world.ktrdrOk(['sandbox', 'list'])).stderr).toContain("'ktrdr sandbox up' starts it");
    expect(await state()).toBe('exited');
    await a.ktrdrOk(['sandbox', 'up']);
    expect(await inDb('cat /data/file; ls -A /data')).toBe('saved\nfile');
    expect(journals()).toEqual([]);
  });

  test('Ctrl-C in a fork leaves nothing, also once the data is copied', async () => {
    const create = ['sandbox', 'create', 'late', '--data-from', 'a'];
    const creating = await stallAfter(world, project, FLUSHING, create);
    const ended = creating.killGroup('SIGINT');
    rmSync(join(world.home, 'stalled'));
    expect((await ended).status).toBe(130);
    expect(await world.docker('volume', 'ls', '--quiet', `--filter=name=${project.name}--late`)).toBe('');
  });

  test('a fork that is interrupted leaves nothing, and one that is killed is unusable until it is repeated', async () => {
    const id = `${project.name}--b`;
    const create = ['sandbox', 'create', 'b', '--data-from', 'a'];
    await (await stallAfter(world, project, COPYING, create)).killGroup('SIGINT');
    expect(world.has(id)).toBe(false);
    expect(await world.docker('volume', 'ls', '--quiet', `--filter=name=${id}`)).toBe('');

    await (await stallAfter(world, project, COPYING, create)).killGroup();
    expect((await project.ktrdr(['sandbox', 'up', '--sandbox', 'b'])).stderr).toContain(
      "'create' was interrupted",
    );
    await project.createSandbox('b', '--up');
    expect(await inService(world, id, 'db', 'cat /data/file')).toBe('saved');
    expect(await state()).toBe('running');
  });
});
