import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import type { Folder } from '../../support/folder.ts';
import { testWorld } from '../../support/index.ts';
import { entriesOf, rescueRefs, tracesOf } from '../../support/state.ts';

const ENV = ['sandbox', 'env'];
const DESTROY = ['sandbox', 'destroy', '--force'];

async function setUp(name?: string) {
  const world = testWorld();
  const project = await world.project({ file: 'committed' }, name);
  return { world, project, sandbox: await project.createSandbox('a') };
}

async function listedPaths(folder: Folder): Promise<string[]> {
  return ((await folder.ktrdrOk(['sandbox', 'list', '--json'])).json as { path: string }[]).map(
    ({ path }) => path,
  );
}

test('a lost .env.sandbox is written again as it was', async () => {
  const { sandbox } = await setUp();
  const before = sandbox.read('.env.sandbox');
  await sandbox.git('clean', '-xfdq');
  expect((await sandbox.ktrdrOk(ENV)).stderr).toContain('written again with the same ports');
  expect(sandbox.read('.env.sandbox')).toBe(before);
});

test('with all of our state lost, a command in the folder puts it back on record', async () => {
  const { world, sandbox } = await setUp();
  await world.sh(`cp -r ${sandbox.id} copy; rm -r home/.ktrdr`);
  expect((await world.at('copy').ktrdr(ENV)).stderr).toContain('is a copy of sandbox a');
  expect((await sandbox.ktrdrOk(ENV)).stdout).toContain(`KTRDR_API_PORT=${sandbox.port('backend')}`);
  expect(entriesOf(world)[sandbox.id]).toMatchObject({ slot: sandbox.info.slot, path: sandbox.path });
});

describe('a moved worktree', () => {
  test('is found again by list and by create, after git worktree move or a rename', async () => {
    const { world, project, sandbox } = await setUp();
    await world.sh(`mkdir far && git -C ${project.path} worktree move ${sandbox.path} ../far/one`);
    expect(await listedPaths(world)).toEqual([join(world.path, 'far/one')]);
    await world.sh('mv far/one far/two');
    expect(await project.ktrdr(['sandbox', 'create', 'a'])).toMatchObject({
      status: 3,
      stderr: expect.stringContaining('far/two'),
    });
    expect(await project.git('worktree', 'list')).toContain('far/two');
    await project.ktrdrOk([...DESTROY, 'a']);
    expect([world.has('far/two'), tracesOf(world, project)]).toEqual([false, []]);
  });

  test('is found again from inside, with a new slot if its own was given away', async () => {
    const { world, project, sandbox } = await setUp();
    await world.sh(`mkdir far && mv ${sandbox.id} far/one`);
    expect(await listedPaths(world)).toEqual([]);
    expect((await project.createSandbox('b')).info.slot).toBe(sandbox.info.slot);
    expect((await world.at('far/one').ktrdrOk(ENV)).stderr).toContain('was given to another sandbox');
    expect(new Set(Object.values(entriesOf(world)).map(({ slot }) => slot)).size).toBe(2);
  });

  test('is found again when the repository has moved with it', async () => {
    const { world, project, sandbox } = await setUp('old/app');
    await world.sh('mv old new');
    const moved = world.at(`new/${sandbox.id}`);
    expect((await moved.ktrdr(ENV)).stderr).toContain(`git worktree repair ${moved.path}`);
    await world.at(project.path.replace('/old/', '/new/')).git('worktree', 'repair', moved.path);
    expect((await moved.ktrdrOk(ENV)).stderr).toContain('has moved');
    await moved.ktrdrOk(DESTROY);
    expect(moved.has()).toBe(false);
  });
});

test('init follows a repository that has moved without its sandbox', async () => {
  const { world, project, sandbox } = await setUp();
  await world.sh(`mv ${project.name} moved`);
  await world.at('moved').git('worktree', 'repair', sandbox.path);
  await sandbox.ktrdrOk(['sandbox', 'init']);
  await sandbox.ktrdrOk(DESTROY);
  expect(tracesOf(world, world.at('moved'))).toEqual([]);
});

test("a commit right after the repository has moved has none of the sandbox's text", async () => {
  const world = testWorld();
  const project = await world.project({ '.env.test': 'COMPOSE_PROJECT_NAME=shop\n' });
  const sandbox = await project.createSandbox('a');
  expect(sandbox.read('.env.test')).toContain(sandbox.id);
  await world.sh(`mv ${project.name} moved`);
  await world.at('moved').git('worktree', 'repair', sandbox.path);
  sandbox.write({ '.env.test': `${sandbox.read('.env.test')}A=1\n` });
  await sandbox.git('commit', '-am', 'Edit');
  expect(await sandbox.git('show', 'HEAD:.env.test')).toBe('COMPOSE_PROJECT_NAME=shop\nA=1');
});

test("a copy doesn't act on the original, nor stand in for it once that is deleted", async () => {
  const { world, project, sandbox } = await setUp();
  await world.sh(`cp -r ${sandbox.id} copy`);
  for (const args of [DESTROY, ['sandbox', 'up'], ['sandbox', 'down'], ['sandbox', 'init']]) {
    expect(await world.at('copy').ktrdr(args)).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('is a copy of'),
    });
  }
  expect(await listedPaths(world)).toEqual([sandbox.path]);
  rmSync(sandbox.path, { recursive: true });
  await project.ktrdrOk([...DESTROY, 'a']);
  expect(world.has('copy/file')).toBe(true);
});

test('the name of a sandbox deleted by hand is free at once, and what git still had is rescued', async () => {
  const { project, sandbox } = await setUp();
  sandbox.write({ file: 'staged' });
  await sandbox.git('add', 'file');
  rmSync(sandbox.path, { recursive: true });
  expect((await project.createSandbox('a')).read('file')).toBe('committed');
  expect(await project.git('show', `${(await rescueRefs(project))[0]}:file`)).toBe('staged');
});

// A private mount needs Linux, and root or user namespaces.
test('a full disk leaves the old files whole, and nothing behind', async ({ skip }) => {
  const world = testWorld();
  const project = await world.project({});
  const unshare = process.getuid?.() === 0 ? 'unshare --mount' : 'unshare --mount --map-root-user';
  world.write({
    'script.sh': `
      mkdir -p "$KTRDR_HOME" && mount -t tmpfs -o size=256k tmpfs "$KTRDR_HOME" && touch ../mounted || exit
      state() { cat "$KTRDR_HOME"/sandbox/{instances.json,state/*/*} ../ktrdr--a/.env.sandbox; git branch; ls -d ../*--*; }
      ktrdr sandbox create a && state > ../before
      for free in 0 4; do
        head -c "$((free * 1024))" /dev/zero > "$KTRDR_HOME/free"
        cat /dev/zero >> "$KTRDR_HOME/filler"
        rm "$KTRDR_HOME/free"
        ktrdr sandbox create b --json > ../create-$free; state > ../after-$free
        rm "$KTRDR_HOME/filler"
      done
      cat /dev/zero > "$KTRDR_HOME/filler"
      ktrdr sandbox init --sandbox a --slot 9 --json > ../move; state > ../after-move
      rm "$KTRDR_HOME/filler"
      ktrdr sandbox create b`,
  });
  const { status } = await project.sh(`${unshare} bash ../script.sh`);
  skip(!world.has('mounted'), 'no private file system can be mounted here');
  for (const [result, state] of [
    ['create-0', 'after-0'],
    ['create-4', 'after-4'],
    ['move', 'after-move'],
  ] as const) {
    expect(JSON.parse(world.read(result)), result).toMatchObject({ error: { code: 'disk-full' } });
    expect(world.read(state), state).toBe(world.read('before'));
  }
  expect(status).toBe(0);
});
