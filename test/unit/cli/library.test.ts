import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import * as library from '../../../src/index.ts';
import { ROOT, testWorld } from '../../support/index.ts';
import { tracesOf } from '../../support/state.ts';

const { createSandbox, doctor, prune } = library;

test('library.md names every export, and only functions that are exported', () => {
  const page = readFileSync(join(ROOT, 'docs', 'library.md'), 'utf8');
  for (const name of Object.keys(library)) expect(page).toMatch(new RegExp(`\`${name}[\`(]`));
  for (const [, name] of page.matchAll(/`(\w+)\(/g)) expect(library).toHaveProperty(name);
});

test('doctor reports a failed check, and does not throw it', async () => {
  const project = await testWorld().enter().project({ 'ktrdr.yaml': 'slot: 3\n' });
  const { ok, checks } = await doctor({ cwd: project.path });
  expect(ok).toBe(false);
  expect(checks).toContainEqual(expect.objectContaining({ name: 'git', ok: true }));
  expect(checks).toContainEqual({
    name: 'configuration',
    ok: false,
    detail: expect.stringContaining('slot'),
    hint: expect.any(String),
  });
});

test('prune removes only deleted sandboxes, and nothing in a dry run or after a refused review', async () => {
  const world = testWorld().enter();
  const project = await world.project({ 'README.md': '' });
  await createSandbox({ name: 'kept', cwd: project.path });
  const kept = tracesOf(world, project);
  const { id, path } = await createSandbox({ name: 'deleted', cwd: project.path });
  rmSync(path, { recursive: true });
  const before = tracesOf(world, project);

  expect(await prune({ dryRun: true })).toMatchObject([{ id, path, volumes: [] }]);
  await expect(prune({ review: () => Promise.reject(new Error('no')) })).rejects.toThrow('no');
  expect(tracesOf(world, project)).toEqual(before);

  expect(await prune()).toMatchObject([{ id, path, folderKept: false }]);
  expect(tracesOf(world, project)).toEqual(kept);
  expect(await prune()).toEqual([]);
});
