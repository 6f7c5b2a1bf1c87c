import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderKind } from '../../../src/sandbox/files/data-folders.ts';
import { testWorld } from '../../support/index.ts';

test('a mounted folder is data, code, or unknown, by what git says of its files', async () => {
  const world = testWorld();
  world.enter();
  const tracked = {
    '.gitignore': 'db/\n',
    'src/a.js': '',
    'kept/.keep': '',
    'marked/.keep': '',
    'new/.keep': '',
  };
  const project = await world.project(tracked);
  project.write({ 'db/row': '1', 'marked/started': '', 'new/photo': '1' });
  const checkout = { path: project.path, gitDir: join(project.path, '.git') };
  const kinds = ['db', 'kept', 'src', 'marked', 'new'].map((name) =>
    folderKind(checkout, join(project.path, name)),
  );
  expect(await Promise.all(kinds)).toEqual(['data', 'data', 'code', 'code', 'untracked']);
});
