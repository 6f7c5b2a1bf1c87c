import { expect, test } from 'vitest';
import { eventually, testWorld } from '../../support/index.ts';
import { interrupted } from '../../support/interrupt.ts';
import { isRunning, rescueRefs, tracesOf } from '../../support/state.ts';

const CREATE = ['sandbox', 'create', 'a'];
const DESTROY = ['sandbox', 'destroy', 'a', '--force'];
const WAITS = 'test -e ../pid || { sleep 600 & echo $! > ../pid; wait; }';

async function setUp(hooks: object) {
  const world = testWorld();
  const project = await world.project({ 'ktrdr.yaml': { hooks } });
  const waiter = () => eventually(() => /^\d+(?=\n)/.exec(world.read('pid'))?.[0] ?? expect.unreachable());
  return { world, project, waiter };
}

test("hooks run in order in the sandbox, with its variables, and never from the sandbox's own file", async () => {
  const { world, project } = await setUp({
    create: ['echo "$PWD $INSTANCE_ID" > ../log', 'echo second >> ../log; echo shown'],
    destroy: 'cat mine >> ../log',
  });
  const { stdout, stderr } = await project.ktrdrOk([...CREATE, '--json']);
  expect([stdout.includes('shown'), stderr.includes('\nshown\n')]).toEqual([false, true]);
  const sandbox = world.at('ktrdr--a');
  sandbox.write({ mine: 'third', 'ktrdr.yaml': { hooks: { destroy: 'echo planted >> ../log' } } });
  await project.ktrdrOk(DESTROY);
  expect(world.read('log')).toBe(`${sandbox.path} ktrdr--a\nsecond\nthird`);
});

test('a failed create hook leaves no folder, branch or slot', async () => {
  const { world, project } = await setUp({ create: ['echo oh no; exit 7', 'touch ../later'] });
  const { status, stderr } = await project.ktrdr(CREATE);
  expect([status, stderr]).toEqual([1, expect.stringContaining('exited with 7\noh no')]);
  expect([...tracesOf(world, project), ...(await rescueRefs(project))]).toEqual([]);
  expect([world.has('later'), await project.git('branch', '--list', 'ktrdr--a')]).toEqual([false, '']);
});

test('a failed destroy hook stops it, and a repeat after a kill skips a hook that has passed', async () => {
  const { world, project } = await setUp({ destroy: 'test -e ../ready && echo ran >> ../log' });
  const sandbox = await project.createSandbox('a');
  expect((await project.ktrdr(DESTROY)).status).toBe(1);
  await sandbox.ktrdrOk(['sandbox', 'env']);
  world.write({ ready: '' });
  await interrupted(world, project, DESTROY, { at: 1, signal: 'SIGKILL', matching: /^write .*sandbox.json/ });
  await project.ktrdrOk(DESTROY);
  expect(world.read('log')).toBe('ran\n');
});

test('a hook that outlives kill -9 is ended before the repeat runs it again', async () => {
  const { world, project, waiter } = await setUp({ create: WAITS });
  const create = project.spawnKtrdr(CREATE);
  const pid = await waiter();
  await create.kill();
  expect(await isRunning(world, pid)).toBe(true);
  await project.ktrdrOk(CREATE);
  expect(await isRunning(world, pid)).toBe(false);
});

test('SIGTERM ends all of a hook, and work begun meanwhile is rescued', async () => {
  const { world, project, waiter } = await setUp({ create: WAITS });
  const create = project.spawnKtrdr(CREATE);
  const pid = await waiter();
  world.write({ 'ktrdr--a/begun.txt': 'begun' });
  expect((await create.kill('SIGTERM')).status).toBe(130);
  expect(await isRunning(world, pid)).toBe(false);
  expect(tracesOf(world, project)).toEqual([]);
  expect(await project.git('show', `${(await rescueRefs(project))[0]}:begun.txt`)).toBe('begun');
});

test('list and prune leave a create that is under way alone', async () => {
  const { world, project, waiter } = await setUp({ create: WAITS });
  const create = project.spawnKtrdr(CREATE);
  const pid = await waiter();
  expect((await project.ktrdrOk(['sandbox', 'list', '--json'])).json).toMatchObject([{ name: 'a' }]);
  expect((await project.ktrdrOk(['sandbox', 'prune', '--force', '--json'])).json).toEqual([]);
  process.kill(Number(pid));
  expect((await create.result).status).toBe(0);
  expect(tracesOf(world, project)).toHaveLength(4);
});

test("a hook may leave a program running, and isn't waited for beyond its own end", async () => {
  const { world, project, waiter } = await setUp({ create: 'sleep 600 & echo $! > ../pid' });
  await project.ktrdrOk(CREATE);
  const pid = await waiter();
  expect(await isRunning(world, pid)).toBe(true);
  process.kill(Number(pid));
});

test('a hook can read its sandbox through ktrdr, and gets an error where it would wait for ever', async () => {
  const { world, project } = await setUp({
    create: 'ktrdr sandbox env > ../env',
    destroy: 'ktrdr sandbox down',
  });
  await project.ktrdrOk(CREATE);
  expect(world.read('env')).toContain('export INSTANCE_ID=ktrdr--a');
  expect((await project.ktrdr(DESTROY)).stderr).toContain("A hook can't change ktrdr--a");
});
