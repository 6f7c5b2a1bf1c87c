import { expect, test } from 'vitest';
import { findSandbox } from '../../../src/sandbox/find.ts';
import { resetData } from '../../../src/sandbox/reset-data.ts';
import { testWorld } from '../../support/index.ts';
import { inService, readyService } from './support.ts';

const withVolume = (key: string) => ({
  'compose.yaml': { services: { db: readyService({ volumes: [`${key}:/data`] }) }, volumes: { [key]: {} } },
});

test("a stack that has none of a snapshot's volumes is reset to no data", async () => {
  const world = testWorld().enter();
  const project = await world.project(withVolume('old'));
  const a = await project.createSandbox('a', '--up');
  await a.ktrdrOk(['sandbox', 'down']);
  await a.ktrdrOk(['sandbox', 'snapshot', 'save', 'start']);

  const b = await project.createSandbox('b');
  b.write(withVolume('renamed'));
  await b.ktrdrOk(['sandbox', 'up']);
  await inService(world, b.id, 'db', 'touch /data/later');
  await resetData(await findSandbox({ cwd: b.path }), { snapshot: { name: 'start' } });
  await b.ktrdrOk(['sandbox', 'up']);
  expect(await inService(world, b.id, 'db', 'ls -A /data')).toBe('');
});
