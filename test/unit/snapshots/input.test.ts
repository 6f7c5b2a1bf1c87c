import { expect, test } from 'vitest';
import { testWorld } from '../../support/index.ts';

test('bad input is refused before anything is made, with no engine', async () => {
  const world = testWorld();
  const project = await world.project({ 'README.md': '' });
  const sandbox = await project.createSandbox('a');
  const codeOf = async (...args: string[]) =>
    ((await sandbox.ktrdr(['sandbox', ...args, '--json'])).json as { error?: { code: string } }).error?.code;

  for (const name of ['main', '', '../up', 'a$(true)b', 'x'.repeat(101)]) {
    expect(await codeOf('snapshot', 'save', name)).toBe('name-invalid');
  }
  expect(await codeOf('snapshot', 'restore', 'nothing')).toBe('snapshot-not-found');
  expect(await codeOf('snapshot', 'delete', '../../sandbox/instances')).toBe('snapshot-not-found');
  expect(await codeOf('create', 'b', '--data-from', 'nothing')).toBe('source-not-found');
  expect(await project.git('branch', '--list', '*--b')).toBe('');
  expect((await project.ktrdrOk(['sandbox', 'snapshot', 'list', '--json'])).json).toEqual([]);
});
