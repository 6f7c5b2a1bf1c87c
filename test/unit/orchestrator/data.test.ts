// Which data each verification starts from.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { runById } from '../../../src/orchestrator/record/find.ts';
import { redoOn } from '../../../src/orchestrator/redo.ts';
import { mayBeReopened } from '../../../src/orchestrator/workspace/history.ts';
import { KtrdrError } from '../../../src/system/errors.ts';
import { fakeRun, ONE_TASK } from './fake-runtime.ts';

test('a migration that `redo` edits is proved on the starting data, which is needed until the merge', async () => {
  const migrate = 'test ! -e 1.sql || grep -q applied $DATA || { sh 1.sql && echo applied >> $DATA; }';
  const turns = ['echo true > 1.sql', 'echo false > 1.sql', 'echo : > 1.sql'];
  const fake = await fakeRun(ONE_TASK, turns, [], { 'build.sh': migrate });
  const { id, branch } = await fake.start();
  expect((await redoOn(fake.runtime, { run: id, task: '1' })).proof).toMatchObject({
    status: 'completed',
    failures: ['The stack could not be started'],
  });
  expect(await mayBeReopened(runById(id))).toBe(true);
  await fake.project.git('merge', branch);
  expect(await mayBeReopened(runById(id))).toBe(false);
});

test('a proof whose starting data has been deleted starts with none, and says so', async () => {
  const fake = await fakeRun(ONE_TASK, ['touch one']);
  fake.runtime.resetData = async (_, { snapshot }) => {
    if (!snapshot?.group) throw new KtrdrError('snapshot-not-found', 'It is gone', { hint: '' });
  };
  expect(readFileSync((await fake.start()).report, 'utf8')).toMatch(
    /and no data\.[^]*start-\S+ has been deleted/,
  );
});

test('a worker that a restore has stopped is not taken for a job', async () => {
  const fake = await fakeRun(ONE_TASK, ['echo exit 1 > build.sh', 'echo true > build.sh']);
  const { runtime } = fake;
  const up = runtime.up.bind(runtime);
  const awaited: string[] = [];
  let isStopped = false;
  runtime.resetData = async () => void (isStopped = true);
  runtime.completedJobs = async () => (isStopped ? ['worker'] : []);
  runtime.up = async (sandbox, options) => {
    awaited.push(...(options.jobs ?? []));
    const started = await up(sandbox, options);
    isStopped = false;
    return { ...started, services: [{ name: 'worker', mayBeJob: true }] };
  };
  expect(await fake.start()).toMatchObject({ status: 'completed' });
  expect(awaited).toEqual([]);
});
