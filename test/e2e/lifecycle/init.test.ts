import { expect, test } from 'vitest';
import { basePort, httpText, type SandboxJson, testWorld, webService } from '../../support/index.ts';

const files = () => ({
  'compose.yaml': { services: { web: webService(basePort()) } },
  'sub/index.html': 'hello',
});

test('init adopts a clone, which then runs, and destroy keeps its folder', async () => {
  const world = testWorld();
  const origin = await world.project(files());
  await world.git('clone', origin.path, `clone-${world.tag}`);
  const clone = world.at(`clone-${world.tag}`);

  const info = (await clone.at('sub').ktrdrOk(['sandbox', 'init', '--name', 'mine', '--json']))
    .json as SandboxJson;
  expect(info).toMatchObject({ name: 'mine', slot: 1, path: clone.path, branch: 'main' });
  expect(await clone.git('status', '--porcelain')).toBe('');
  await clone.ktrdrOk(['sandbox', 'up']);
  expect(await httpText(`http://127.0.0.1:${info.ports[0]?.published}/sub/`)).toBe('hello');

  await clone.ktrdrOk(['sandbox', 'destroy', '--force']);
  expect([clone.has('sub/index.html'), clone.has('.env.sandbox')]).toEqual([true, false]);
});

test('init adopts a worktree, can be repeated, and will not move to a taken slot', async () => {
  const world = testWorld();
  const project = await world.project(files());
  await project.createSandbox('first');
  await project.git('worktree', 'add', '../by-hand');
  const worktree = world.at('by-hand');

  const adopted = { id: `${project.name}--by-hand`, slot: 2 };
  expect((await worktree.ktrdrOk(['sandbox', 'init', '--json'])).json).toMatchObject(adopted);
  expect((await worktree.ktrdrOk(['sandbox', 'init', '--json'])).json).toMatchObject(adopted);
  expect((await worktree.ktrdr(['sandbox', 'init', '--slot', '1'])).status).toBe(1);
  expect(worktree.read('.env.sandbox')).toContain('SLOT_NUMBER=2');
});
