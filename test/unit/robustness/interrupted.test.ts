// These projects have no Compose file, so each step is git's or our own. test/e2e/robustness has Docker's.
import { describe, expect, test } from 'vitest';
import { eventually, testWorld } from '../../support/index.ts';
import { type Interruption, interrupted } from '../../support/interrupt.ts';
import { entriesOf, isRunning, rescueRefs, tracesOf } from '../../support/state.ts';

const CREATE = ['sandbox', 'create', 'a'];
const DESTROY = ['sandbox', 'destroy', 'a', '--force'];
const ID = 'ktrdr--a';
const WHOLE = [`folder ${ID}`, `entry ${ID}`, `record ${ID}`, `worktree ${ID}`];
const FILES = { '.gitignore': '.env\n', '.env': 'A=1\n', 'file.txt': 'committed' };
const SLOW = 300_000;

// A kill while a program only reads leaves what a kill after the last change does. Ctrl-C is noticed while we wait.
const WAYS: Omit<Interruption, 'at'>[] = [
  { signal: 'SIGKILL', matching: /^(write|delete) |^run git .* (worktree add|read-tree|update-ref) / },
  { signal: 'SIGINT', matching: /^run git / },
];

describe.each(WAYS)('after $signal at any step', (way) => {
  test('a repeat finishes create and destroy, and no work is lost', { timeout: SLOW }, async () => {
    const world = testWorld();
    const project = await world.project(FILES);
    const sandbox = world.at(ID);
    let at = 1;
    for (; ; at++) {
      const create = await interrupted(world, project, CREATE, { ...way, at });
      if (way.signal === 'SIGINT' && create.status !== 0) {
        expect(create.status, `${create.step}\n${create.stderr}`).toBe(130);
        expect(tracesOf(world, project), create.step).toEqual([]);
        expect(await project.git('branch', '--list', ID), create.step).toBe('');
      }
      if (create.status !== 0) {
        const repeat = await project.ktrdr(CREATE);
        // Only a kill after the very last write finds the sandbox there already.
        if (repeat.status !== 0) expect(repeat.stderr, create.step).toContain('It is sandbox a.');
      }
      expect(tracesOf(world, project), create.step).toEqual(WHOLE);
      expect(await sandbox.git('status', '--porcelain', '--branch'), create.step).toBe(`## ${ID}`);
      expect(sandbox.read('.env.sandbox')).toContain(`SLOT_NUMBER=${entriesOf(world)[ID]?.slot}\n`);
      expect(sandbox.read('.env')).toContain('A=1');

      sandbox.write({ 'file.txt': `edit ${at}`, 'new.txt': `new ${at}` });
      let destroy = await interrupted(world, project, DESTROY, { ...way, at });
      if (destroy.status !== 0) {
        expect(destroy.status, destroy.step).toBe(way.signal === 'SIGINT' ? 130 : 137);
        const repeat = await project.ktrdr(DESTROY);
        if (repeat.status === 0) destroy = { ...destroy, stdout: repeat.stdout };
        else expect(repeat.stderr, destroy.step).toContain('There is no sandbox named');
      }
      expect(tracesOf(world, project), destroy.step).toEqual([]);
      const ref = /Work saved as (\S+)/.exec(destroy.stdout)?.[1];
      expect(await project.git('show', `${ref}:file.txt`, `${ref}:new.txt`), destroy.step).toBe(
        `edit ${at}new ${at}`,
      );
      expect(await project.git('rev-parse', `${ref}^`)).toBe(await project.git('rev-parse', 'main'));
      await project.git('branch', '--delete', ID);
      if (!create.step && !destroy.step) break;
    }
    expect(at).toBeGreaterThan(10);
  });
});

test('a repeat finishes an init that was killed at any step', { timeout: SLOW }, async () => {
  const world = testWorld();
  const clone = await world.project(FILES);
  const init = ['sandbox', 'init', '--name', 'mine', '--slot', '7'];
  let at = 1;
  for (; ; at++) {
    const { step } = await interrupted(world, clone, init, { at, signal: 'SIGKILL', matching: /^write / });
    if (!step) break;
    await clone.ktrdrOk(init);
    expect(Object.values(entriesOf(world)), step).toMatchObject([{ instance_id: 'ktrdr--mine', slot: 7 }]);
    expect(clone.read('.env.sandbox'), step).toContain('KTRDR_API_PORT=8007');
    await clone.ktrdrOk(['sandbox', 'destroy', '--force']);
  }
  expect(at).toBeGreaterThan(4);
});

test('a checkout that outlives kill -9 is ended, and made again', async () => {
  const world = testWorld();
  const project = await world.project({ ...FILES, '.gitattributes': 'file.txt filter=slow\n' });
  await project.git('config', 'filter.slow.smudge', `echo $$ > ${world.path}/pid; exec sleep 600`);
  const create = project.spawnKtrdr(CREATE);
  const pid = await eventually(() => /^\d+(?=\n)/.exec(world.read('pid'))?.[0] ?? expect.unreachable());
  await create.kill();
  expect(await isRunning(world, pid)).toBe(true);

  await project.git('config', '--unset', 'filter.slow.smudge');
  const sandbox = await project.createSandbox('a');
  expect(await isRunning(world, pid)).toBe(false);
  expect(sandbox.read('file.txt')).toBe('committed');
  expect(await sandbox.git('status', '--porcelain')).toBe('');
});

test("what a killed git leaves doesn't block the repeat", async () => {
  const world = testWorld();
  const project = await world.project(FILES);
  await interrupted(world, project, CREATE, { at: 1, signal: 'SIGKILL', matching: /^write .*sandbox.json/ });
  project.write({ [`.git/refs/heads/${ID}.lock`]: '', [`.git/worktrees/${ID}/locked`]: 'initializing' });
  world.write({ [`${ID}/.git`]: '' });

  const sandbox = await project.createSandbox('a');
  expect(tracesOf(world, project)).toEqual(WHOLE);
  sandbox.write({ 'file.txt': 'staged' });
  await sandbox.git('add', 'file.txt');
  sandbox.write({ 'file.txt': 'committed' });
  project.write({ [`.git/worktrees/${ID}/index.lock`]: '' });
  await project.ktrdrOk(DESTROY);
  expect(await project.git('show', `${(await rescueRefs(project))[0]}^2:file.txt`)).toBe('staged');
});

test('work in a half-made sandbox survives the repeat, even when the worktree is locked', async () => {
  const world = testWorld();
  const project = await world.project(FILES);
  await interrupted(world, project, CREATE, {
    at: 1,
    signal: 'SIGKILL',
    matching: /^write .*\.env\.sandbox/,
  });
  const sandbox = world.at(ID);
  expect((await sandbox.ktrdr(['sandbox', 'env'])).stderr).toContain(
    "Finish it with 'ktrdr sandbox create a'",
  );
  sandbox.write({ 'file.txt': 'begun' });
  await project.git('worktree', 'lock', sandbox.path);
  await project.createSandbox('a');
  expect(sandbox.read('file.txt')).toBe('begun');
});

test.each([/sandbox\.json/, /ktrdr-created/, /\.env\.sandbox/])(
  'destroy removes a create killed at %s',
  async (file) => {
    const world = testWorld();
    const project = await world.project(FILES);
    await interrupted(world, project, CREATE, { at: 1, signal: 'SIGKILL', matching: file });
    await project.ktrdrOk(DESTROY);
    expect(tracesOf(world, project)).toEqual([]);
    expect(await rescueRefs(project)).toEqual([]);
  },
);
