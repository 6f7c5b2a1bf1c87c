import { expect, test } from 'vitest';
import { httpText, testWorld } from '../../support/index.ts';
import { interrupted } from '../../support/interrupt.ts';
import { entriesOf, tracesOf } from '../../support/state.ts';
import { anonymousVolume, hasVolume, inDocker, smallStack } from './support.ts';

const UP = ['sandbox', 'up', '--sandbox', 'a'];
const DESTROY = ['sandbox', 'destroy', 'a', '--force'];

test('20 creates at once get 20 slots, while list runs beside them', async () => {
  const world = testWorld();
  const project = await world.project({ 'compose.yaml': smallStack(), 'ktrdr.yaml': { slots: 20 } });
  const creates = Promise.all(Array.from({ length: 20 }, (_, n) => project.createSandbox(`s${n}`)));
  for (let round = 0; round < 3; round++)
    expect((await project.ktrdrOk(['sandbox', 'list'])).stdout).not.toContain('stale');
  const sandboxes = await creates;
  const slots = Object.values(entriesOf(world)).map(({ slot }) => slot);
  expect(slots.sort((a, b) => a - b)).toEqual(sandboxes.map((_, index) => index + 1));
  expect(new Set(sandboxes.map((sandbox) => sandbox.port('web'))).size).toBe(20);
  expect(tracesOf(world, project)).toHaveLength(4 * 20);
});

test('of two creates with one name, one branch or one slot, one wins and is whole', async () => {
  const world = testWorld();
  const project = await world.project({ 'compose.yaml': smallStack() });
  const race = async (...rivals: string[][]) => {
    const results = await Promise.all(rivals.map((args) => project.ktrdr(['sandbox', 'create', ...args])));
    return results.map(({ status }) => status).sort((a, b) => a - b);
  };
  expect(await race(['a'], ['a'])).toEqual([0, 3]);
  expect(await race(['b', '-b', 'shared'], ['c', '-b', 'shared'])).toEqual([0, 2]);
  expect(await race(['d', '--slot', '5'], ['e', '--slot', '5'])).toEqual([0, 1]);
  expect(tracesOf(world, project)).toHaveLength(4 * 3);
  expect((await project.git('branch')).split('\n')).toHaveLength(1 + 3);
  for (const { path } of Object.values(entriesOf(world)))
    expect(await world.at(path).git('status', '--porcelain')).toBe('');
});

test.each([
  ['up', UP, 'Starting instance', DESTROY],
  ['destroy', DESTROY, 'Destroying instance', UP],
])('up racing destroy leaves nothing, with %s first', async (_, first, begun, second) => {
  const world = testWorld();
  const project = await world.project({
    'compose.yaml': smallStack(),
    'ktrdr.yaml': { hooks: { destroy: 'sleep 0.5' } },
  });
  await project.createSandbox('a');
  const leader = project.spawnKtrdr(first);
  await leader.waitFor(begun);
  const follower = await project.ktrdr(second);
  expect((await leader.result).status).toBe(0);
  if (second === UP) expect(follower.stderr).toMatch(/has been destroyed|no sandbox named/);
  else expect(follower.status).toBe(0);
  expect([...tracesOf(world, project), ...(await inDocker(world, world.tag))]).toEqual([]);
});

// The steps that change something in Docker. test/unit/robustness has git's and our own.
test.each(['SIGKILL', 'SIGINT'] as const)(
  'a repeat finishes up and destroy after %s at any step',
  async (signal) => {
    const world = testWorld();
    const project = await world.project({ 'compose.yaml': smallStack(), 'index.html': 'served' });
    const steps = {
      up: /^write .*sandbox\.json|^run docker compose .* up |^request POST .*\/containers\/.*\/start/,
      destroy: /^request DELETE /,
    };
    let at = 1;
    for (; ; at++) {
      const sandbox = await project.createSandbox('a');
      const up = await interrupted(world, project, UP, { at, signal, matching: steps.up });
      if (up.step) {
        expect(up.status, up.step).toBe(signal === 'SIGINT' ? 130 : 137);
        await project.ktrdrOk(UP);
      }
      expect(await httpText(sandbox.url('web')), up.step).toBe('served');
      const anonymous = await anonymousVolume(world, await sandbox.container('web'));

      const destroy = await interrupted(world, project, DESTROY, { at, signal, matching: steps.destroy });
      if (destroy.status !== 0) await project.ktrdrOk(DESTROY);
      expect([...tracesOf(world, project), ...(await inDocker(world, world.tag))], destroy.step).toEqual([]);
      expect(await hasVolume(world, anonymous), destroy.step).toBe(false);
      if (!up.step && !destroy.step) break;
    }
    expect(at).toBeGreaterThan(3);
  },
);
