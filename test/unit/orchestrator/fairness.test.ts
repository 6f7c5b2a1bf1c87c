// Only the work decides a verification: not what an earlier check left, nor what was broken already.
import { expect, test } from 'vitest';
import { fakeRun, ONE_TASK } from './fake-runtime.ts';

test('a check that only passes on the data that its first run left is not flaky', async () => {
  const check = 'test ! -e bad || grep -q seeded ~/data || { echo seeded > ~/data; exit 1; }';
  const fake = await fakeRun(ONE_TASK, ['touch bad', 'mv bad good'], [check]);
  expect((await fake.start()).tasks[0]).toMatchObject({ attempts: 2, files: ['good'], warnings: [] });
});

test('a check that always fails at first in a clean checkout fails the proof', async () => {
  const check = 'test -e fixed || test -e built || { touch built; exit 1; }';
  const fake = await fakeRun(ONE_TASK, ['touch one', 'touch fixed'], [check], { '.gitignore': 'built' });
  expect((await fake.start()).proof).toMatchObject({ status: 'completed', files: ['fixed'], warnings: [] });
});
