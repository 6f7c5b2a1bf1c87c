import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { isValidId } from '../../../src/sandbox/record/store.ts';
import { sandboxName } from '../../../src/sandbox/worktree/identity.ts';
import { parseDotenv } from '../../../src/system/dotenv.ts';
import { slugify } from '../../../src/system/text.ts';
import { testWorld } from '../../support/index.ts';
import { entriesOf, tracesOf } from '../../support/state.ts';

const create = (...args: string[]) => ['sandbox', 'create', ...args];

describe('names', () => {
  test.each([
    ['feature/ABC-12', 'feature-abc-12'],
    ['release/1.2', 'release-1-2'],
    ['My_Feature  X', 'my-feature-x'],
    ['Café-Über', 'cafe-uber'],
    ['-rf', 'rf'],
    ['a$(true)b', 'a-true-b'],
    ['../../etc', 'etc'],
  ])('%s is %s', (typed, name) => {
    expect(sandboxName(typed)).toBe(name);
  });

  test.each([
    ['!!!', 'has no letters'],
    ['日本語', 'has no letters'],
    ['x'.repeat(300), 'it has 300 characters, and the limit is 64'],
  ])('%#: a name that cannot be used gets the cause', (typed, cause) => {
    expect(() => sandboxName(typed)).toThrow(cause);
  });

  test('any text gives a slug that is stable, and safe in an id', () => {
    fc.assert(
      fc.property(fc.string({ unit: 'grapheme' }), (text) => {
        const slug = slugify(text);
        expect(slug).toMatch(/^([a-z0-9]+(-[a-z0-9]+)*)?$/);
        expect([slugify(slug), isValidId(`p--${slug}`)]).toEqual([slug, true]);
      }),
    );
  });

  test('one that comes to a taken name is refused, and any spelling finds the sandbox', async () => {
    const project = await testWorld().project({});
    await project.ktrdrOk(create('--', '-Feat-Foo'));
    const { status, stderr } = await project.ktrdr(create('feat/foo'));
    expect([status, stderr]).toEqual([3, expect.stringContaining('"feat/foo" comes to the same name')]);
    await project.ktrdrOk(['sandbox', 'env', '--sandbox', 'feat/foo']);
  });
});

describe('create', () => {
  test('makes a worktree named after the id, its .env.sandbox and its entry', async () => {
    const world = testWorld();
    const project = await world.project({});
    const sandbox = await project.createSandbox('Test Feature', '--slot', '9');
    const id = 'ktrdr--test-feature';
    expect(sandbox.info).toMatchObject({ id, name: 'test-feature', path: join(world.path, id), branch: id });
    expect(await project.git('worktree', 'list')).toContain(sandbox.path);
    expect(entriesOf(world)[id]).toMatchObject({ slot: 9, path: sandbox.path, parent_repo: project.path });
    const variables = parseDotenv(sandbox.read('.env.sandbox'));
    expect(variables).toMatchObject({
      INSTANCE_ID: id,
      COMPOSE_PROJECT_NAME: id,
      SLOT_NUMBER: '9',
      KTRDR_API_PORT: '8009',
      KTRDR_SHARED_DIR: join(world.ktrdrHome, 'shared'),
      CREATED_AT: expect.stringMatching(/Z$/),
      SANDBOX_VERSION: '1',
    });
    expect(Object.keys(variables)).toEqual(Object.keys(variables).sort());
    expect(Object.keys(variables).filter((name) => name.includes('PORT'))).toHaveLength(11);
  });

  test('a refusal names its cause, and leaves no folder, branch or slot', async () => {
    const world = testWorld();
    const project = await world.project({});
    await project.createSandbox('first', '--slot', '9');
    world.write({ 'ktrdr--there/mine': '' });
    symlinkSync('nowhere', join(world.path, 'ktrdr--link'));
    const state = async () => [tracesOf(world, project), await project.git('branch')];
    const before = await state();
    const refusals: [string[], number, string][] = [
      [['there'], 3, 'Directory already exists'],
      [['link'], 3, 'Directory already exists'],
      [['a', '--slot', '9'], 1, 'Slot 9 already in use'],
      [['a', '--branch=--force'], 2, 'not a valid branch name'],
      [['a', '--branch', 'main'], 2, 'already'],
      [['a', '--branch', 'main/below'], 2, 'main/below'],
      [['a', '--base=--all'], 2, 'is not a commit'],
    ];
    for (const [args, status, cause] of refusals) {
      expect(await project.ktrdr(create(...args))).toMatchObject({
        status,
        stderr: expect.stringContaining(cause),
      });
      expect(await state()).toEqual(before);
    }
  });

  test('a branch name stays text', async () => {
    const project = await testWorld().project({});
    const branch = 'feature/$(touch${IFS}x);`é`';
    expect((await project.createSandbox('a', '--branch', branch)).info.branch).toBe(branch);
    expect(project.has('x')).toBe(false);
  });
});

describe('repositories', () => {
  test('an empty one, and none, get the cause', async () => {
    const world = testWorld();
    await world.git('init', '--quiet', 'empty');
    expect(await world.at('empty').ktrdr(create('a'))).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('no commits yet'),
    });
    expect((await world.ktrdr(create('a'))).stderr).toContain('not in a usable git repository');
  });

  test('two with one folder name get two ids, even at the same moment', async () => {
    const world = testWorld();
    const projects = [await world.project({}, 'one/app'), await world.project({}, 'two/app')];
    const sandboxes = await Promise.all(projects.map((project) => project.createSandbox('a')));
    expect(new Set(sandboxes.map(({ id }) => id)).size).toBe(2);
    expect((await world.ktrdr(['sandbox', 'destroy', 'a', '--force'])).stderr).toContain('Several projects');
    await projects[0]?.ktrdrOk(['sandbox', 'destroy', 'a', '--force']);
    expect(sandboxes.map((sandbox) => sandbox.has())).toEqual([false, true]);
  });

  test('a bare one makes sandboxes from itself and from its worktrees', async () => {
    const world = testWorld();
    await world.git('clone', '--quiet', '--bare', (await world.project({ file: '' })).path, 'shop.git');
    await world.at('shop.git').git('worktree', 'add', '--quiet', '../main');
    const sandboxes = [
      await world.at('shop.git').createSandbox('a'),
      await world.at('main').createSandbox('b'),
    ];
    expect(sandboxes.map(({ id }) => world.has(`${id}/file`) && id)).toEqual(['shop--a', 'shop--b']);
    await world.ktrdrOk(['sandbox', 'destroy', 'a', '--force']);
    expect(world.has('shop--a')).toBe(false);
  });

  test("an inherited GIT_DIR doesn't lead to another one", async () => {
    const world = testWorld();
    const [project, other] = [await world.project({ mine: '' }), await world.project({}, 'other')];
    const env = {
      GIT_DIR: `${other.path}/.git`,
      GIT_WORK_TREE: other.path,
      GIT_INDEX_FILE: `${other.path}/.git/index`,
    };
    await project.ktrdrOk(create('a'), { env });
    expect(world.has('ktrdr--a/mine')).toBe(true);
    world.write({ 'ktrdr--a/mine': 'edited' });
    await project.ktrdrOk(['sandbox', 'destroy', 'a', '--force'], { env });
    expect(await other.git('for-each-ref', '--format=%(refname)')).toBe('refs/heads/main');
    expect(await other.git('status', '--porcelain')).toBe('');
  });
});
