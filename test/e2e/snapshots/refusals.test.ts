import { rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { findSandbox } from '../../../src/sandbox/find.ts';
import { prepareStack } from '../../../src/sandbox/stack/stack.ts';
import { markUntrusted } from '../../../src/sandbox/trust/state.ts';
import { NEEDS_CGROUPS } from '../../support/engine.ts';
import { BUSYBOX, type SandboxFolder, sharedWorld } from '../../support/index.ts';
import { inService, readyService } from './support.ts';

describe('a running stack with a snapshot', NEEDS_CGROUPS, () => {
  const world = sharedWorld();
  const compose = (db = {}) => ({
    'compose.yaml': {
      services: { db: readyService({ volumes: ['data:/data', './uploads:/uploads'], ...db }) },
      volumes: { data: {} },
    },
  });
  let a: SandboxFolder;

  const inDb = (script: string) => inService(world, a.id, 'db', script);
  const inspect = async (format: string) =>
    world.docker('inspect', `--format=${format}`, await a.container('db'));
  const restore = (name = 'good') => ['sandbox', 'snapshot', 'restore', name, '--force', '--json'];
  const expectRefusal = async (code: string) => {
    const startedAt = await inspect('{{.State.StartedAt}}');
    expect((await a.ktrdr(restore())).json).toMatchObject({ error: { code } });
    expect(await inDb('cat /data/file; ls -A /data')).toBe('live\nfile');
    expect(await inspect('{{.State.StartedAt}}')).toBe(startedAt);
  };

  beforeAll(async () => {
    world.enter();
    a = await (await world.project({ ...compose(), 'uploads/keep': '' })).createSandbox('a', '--up');
    await inDb('echo saved > /data/file');
    await a.ktrdrOk(['sandbox', 'snapshot', 'save', 'good']);
    await inDb('echo live > /data/file');
  });

  test('is not restored while it has an unapproved change', async () => {
    const stack = await prepareStack(await findSandbox({ cwd: a.path }), {});
    await markUntrusted(stack.sandbox, stack);
    a.write(compose({ privileged: true }));
    await expectRefusal('stack-unapproved');
    a.write(compose());
  });

  test('is not restored once a mounted folder is a symlink, even if the Compose file no longer names it', async () => {
    const uploads = join(a.path, 'uploads');
    world.write({ 'private/key': '' });
    rmSync(uploads, { recursive: true });
    symlinkSync(join(world.path, 'private'), uploads);
    await expectRefusal('link-untrusted');
    a.write(compose({ volumes: ['data:/data'] }));
    await expectRefusal('link-untrusted');
    rmSync(uploads);
    a.write({ ...compose(), 'uploads/keep': '' });
  });

  test("is unpaused, and rid of both helpers, when a version 1 journal is of a copy by 'docker cp'", async () => {
    const helper = `ktrdr-copy-${world.tag}`;
    for (const name of [helper, `${helper}-reader`]) await world.docker('create', `--name=${name}`, BUSYBOX);
    const db = await world.docker('pause', await a.container('db'));
    const dead = { pid: process.pid, started: 'long ago' };
    const plan = {
      engine: {},
      pairs: [{ from: `${world.tag}-source`, to: `${a.id}_data` }],
      tools: { image: `${world.tag}-no-shell`, kind: 'none' },
      sandboxId: a.id,
      helper,
      pause: [db],
      stop: [],
      restart: [],
    };
    const journal = `home/.ktrdr/copies/${a.id}@${helper}.json`;
    world.write({ [journal]: JSON.stringify({ version: 1, plan, owner: dead, guard: dead }) });

    expect((await world.ktrdrOk(['sandbox', 'list'])).stderr).toContain('Cleaned up after');
    expect(await inspect('{{.State.Status}}')).toBe('running');
    expect(await world.docker('ps', '--all', '--quiet', `--filter=name=${helper}`)).toBe('');
    expect(world.has(journal)).toBe(false);
  });

  test('is not started or saved while a version 1 rebuild.json marks its data as partial', async () => {
    await a.ktrdrOk(['sandbox', 'down']);
    world.write({ [`home/.ktrdr/sandbox/state/${a.id}/rebuild.json`]: '{"version":1,"fallback":"good"}' });
    for (const verb of [['up'], ['snapshot', 'save', 'partial']]) {
      expect((await a.ktrdr(['sandbox', ...verb, '--json'])).json).toMatchObject({
        error: { code: 'data-unfinished', hint: expect.stringContaining('snapshot restore good') },
      });
    }
    await a.ktrdrOk(restore());
    await a.ktrdrOk(['sandbox', 'up']);
    expect(await inDb('cat /data/file')).toBe('saved');
  });
});
