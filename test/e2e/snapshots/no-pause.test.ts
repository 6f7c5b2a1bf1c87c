import { expect, test } from 'vitest';
import { ENGINE, skipIf } from '../../support/engine.ts';
import { testWorld } from '../../support/index.ts';
import { inService, readyService } from './support.ts';

const CANNOT_PAUSE = skipIf(ENGINE.hasCgroups, 'This engine can pause containers');

test('without pausing, only a stopped stack is saved or restored', CANNOT_PAUSE, async () => {
  const world = testWorld();
  const project = await world.project({
    'compose.yaml': { services: { db: readyService({ volumes: ['data:/data'] }) }, volumes: { data: {} } },
  });
  const a = await project.createSandbox('a', '--up');
  const inDb = (script: string) => inService(world, a.id, 'db', script);
  const save = ['sandbox', 'snapshot', 'save', 'good', '--json'];
  const restore = ['sandbox', 'snapshot', 'restore', 'good', '--force', '--json'];
  const refusal = { error: { code: 'pause-unsupported' } };

  await inDb('echo saved >/data/file');
  expect((await a.ktrdr(save)).json).toMatchObject(refusal);
  await a.ktrdrOk(['sandbox', 'down']);
  await a.ktrdrOk(save);

  await a.ktrdrOk(['sandbox', 'up']);
  await inDb('echo live >/data/file');
  expect((await a.ktrdr(restore)).json).toMatchObject(refusal);
  expect(await inDb('cat /data/file; ls -A /data')).toBe('live\nfile');
  await a.ktrdrOk(['sandbox', 'down']);
  await a.ktrdrOk(restore);
  await a.ktrdrOk(['sandbox', 'up']);
  expect(await inDb('cat /data/file')).toBe('saved');
});
