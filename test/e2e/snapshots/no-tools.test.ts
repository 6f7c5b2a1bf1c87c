import { expect, test } from 'vitest';
import { BUSYBOX, testWorld } from '../../support/index.ts';
import { readyService, stallAfter, wrapDocker } from './support.ts';

test('a stack with no sh is copied through the engine, and never starts on half a copy', async () => {
  const world = testWorld();
  wrapDocker(world);
  const db = readyService({ image: undefined, build: '.', volumes: ['data:/data', '/anonymous'] });
  const project = await world.project({
    Dockerfile: `FROM ${BUSYBOX}\nRUN rm /bin/sh\n`,
    'compose.yaml': { services: { db }, volumes: { data: {} } },
  });
  const a = await project.createSandbox('a', '--up');
  const inDb = async (script: string) => world.docker('exec', await a.container('db'), 'ash', '-ec', script);
  const content = () => inDb('cat /data/* /anonymous/*');
  const restore = (name: string) => ['sandbox', 'snapshot', 'restore', name, '--force'];

  await inDb('echo saved | tee /data/a /anonymous/a');
  expect((await a.ktrdrOk(['sandbox', 'snapshot', 'save', 'good'])).stderr).toContain(
    'No image here has a shell',
  );

  await inDb('echo live | tee /data/a /data/b /anonymous/a');
  await (await stallAfter(world, a, 'volume rm *_data*', restore('good'))).killGroup();
  const refused = await a.ktrdr(['sandbox', 'up']);
  expect(refused.stderr).toContain('has only part of its data');

  await a.ktrdrOk(restore(/before-restore-\S+/.exec(refused.stderr)?.[0] ?? ''));
  await a.ktrdrOk(['sandbox', 'up']);
  expect(await content()).toBe('live\nlive\nlive');

  const agent = await world.docker('create', `--label=dev.ktrdr.sandbox=${a.id}`, BUSYBOX);
  await a.ktrdrOk(restore('good'));
  expect(await world.docker('rm', agent)).toBe(agent);
  expect(await content()).toBe('saved\nsaved');

  // A fork that is repeated keeps nothing of its first attempt.
  await (
    await stallAfter(world, project, 'cp - *', ['sandbox', 'create', 'b', '--data-from', 'a'])
  ).killGroup();
  await inDb('mv /data/a /data/renamed');
  const b = await project.createSandbox('b', '--up');
  expect(await world.docker('exec', await b.container('db'), 'ls', '/data')).toBe('renamed');
});
