// What a person does between two steps of a run is respected.
import { expect, test } from 'vitest';
import { fakeRun, interruptAt, ONE_TASK } from './fake-runtime.ts';

test("a commit made while the E2E scenario is interrupted stays, and the tester's edits still go", async () => {
  const fake = await fakeRun(`${ONE_TASK}## E2E Test\nBuy.`, ['echo agent > one', 'true']);
  await expect(fake.start(interruptAt('test 1'))).rejects.toMatchObject({ exitCode: 130 });
  await fake.folder.sh('echo person > one; git commit -qam Mine; touch left-by-tester');
  expect(await fake.resume()).toMatchObject({ status: 'completed' });
  expect(await fake.commits()).toEqual(['Task 1: One', 'Mine']);
  expect([fake.folder.read('one'), fake.folder.has('left-by-tester')]).toEqual(['person\n', false]);
});

test('an approved change to a service built from its folder is not asked about again in the proof', async () => {
  const stack = JSON.stringify({ web: { cap_add: ['NET_RAW'], build: { context: '$PWD' } } });
  const fake = await fakeRun(ONE_TASK, [`echo '${stack}' > stack.json`]);
  expect((await fake.start()).escalation).toMatchObject({ kind: 'stack-change', taskId: '1' });
  expect(await fake.resume({ answer: 'approve' })).toMatchObject({ status: 'completed' });
});
