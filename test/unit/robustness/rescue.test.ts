import { mkdirSync, readdirSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { Destroyed } from '../../../src/sandbox/destroy.ts';
import { testWorld } from '../../support/index.ts';

const DESTROY = ['sandbox', 'destroy', '--force', '--json'];

test('ignored files are rescued, except packages and build output, until prune is told to remove them', async () => {
  const world = testWorld();
  const project = await world.project({
    '.gitignore': 'data/\nempty/\nnode_modules\ndist\nNOTES.md\n*.pyc\n',
  });
  const sandbox = await project.createSandbox('a');
  const lost = ['node_modules/a/index.js', 'web/node_modules/b', 'dist/app.js', 'app.pyc'];
  const kept = ['NOTES.md', 'data/pg/table', 'data/uploads/dist/photo'];
  sandbox.write(Object.fromEntries([...lost, ...kept].map((file) => [file, file])));
  for (const folder of ['empty/mount', 'data/pg/pg_tblspc'])
    mkdirSync(join(sandbox.path, folder), { recursive: true });

  const { json, stderr } = await sandbox.ktrdrOk(DESTROY);
  const rescue = world.at((json as Destroyed).keptFiles ?? '');
  expect(stderr).toContain(rescue.path);
  expect(readdirSync(rescue.path).sort()).toEqual(['NOTES.md', 'data']);
  expect(kept.map((file) => rescue.read(file))).toEqual(kept);
  expect(rescue.has('data/pg/pg_tblspc')).toBe(true);

  expect((await project.ktrdrOk(['sandbox', 'prune', '--force'])).stdout).toContain('Nothing to prune');
  utimesSync(rescue.path, 0, 0);
  expect((await project.ktrdr(['sandbox', 'prune'], { input: 'n\n' })).stdout).toContain(rescue.path);
  await project.ktrdrOk(['sandbox', 'prune', '--dry-run']);
  expect(rescue.has()).toBe(true);
  expect((await project.ktrdrOk(['sandbox', 'prune'], { input: 'y\n' })).stdout).toContain(
    'Pruned 1 rescue folder',
  );
  expect(rescue.has()).toBe(false);
});

test('a clone deep among the packages stops destroy until it is pushed, and then keeps its edits', async () => {
  const world = testWorld();
  const library = await world.project({ code: 'old' }, 'library');
  const sandbox = await (await world.project({ '.gitignore': 'vendor/\n' })).createSandbox('a');
  const place = 'vendor/github.com/acme/tool';
  await sandbox.git('clone', '--quiet', library.path, place);
  const clone = sandbox.at(place);
  await clone.commit({ code: 'fixed' });
  expect((await sandbox.ktrdr(DESTROY)).stderr).toContain(`${clone.path} is a nested repository`);

  await clone.git('push', '--quiet', 'origin', 'HEAD:refs/heads/fix');
  clone.write({ code: 'uncommitted' });
  const { keptFiles = '' } = (await sandbox.ktrdrOk(DESTROY)).json as Destroyed;
  expect(world.at(keptFiles).read(`${place}/code`)).toBe('uncommitted');
});

test("a name never reaches another repository's sandbox, and an id does", async () => {
  const world = testWorld();
  const sandbox = await (await world.project({ file: '' })).createSandbox('a');
  const other = await world.project({ file: '' }, 'other');
  expect((await other.ktrdr([...DESTROY, 'a'])).json).toMatchObject({
    error: { code: 'sandbox-not-found', hint: expect.stringContaining(sandbox.id) },
  });
  await world.ktrdrOk(['sandbox', 'env', '--sandbox', 'a']);
  await other.ktrdrOk([...DESTROY, sandbox.id]);
  expect(sandbox.has()).toBe(false);
});
