import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runDiff } from '../../../src/orchestrator/diff.ts';
import { finishOn } from '../../../src/orchestrator/finish.ts';
import { loadPlan } from '../../../src/orchestrator/plan/load.ts';
import { redoOn } from '../../../src/orchestrator/redo.ts';
import { runLoadedPlan } from '../../../src/orchestrator/run.ts';
import { fakeRun, independent, ONE_TASK, TWO_TASKS } from './fake-runtime.ts';

test('a ticked task is redone on top of the branch, an added one runs, and the tests follow each', async () => {
  const turns = ['touch one', 'touch two', 'true', 'echo 1 > one', 'true', 'touch three', 'true'];
  const fake = await fakeRun(`${TWO_TASKS}## E2E Test\nTry it.\n`, turns);
  const { id: run } = await fake.start({}, fake.folder);
  expect(await fake.resume({ run })).toMatchObject({ status: 'completed', proof: { attempts: 1 } });
  await expect(redoOn(fake.runtime, { run, task: 'e2e' })).rejects.toMatchObject({ code: 'usage' });

  const redone = await redoOn(fake.runtime, { run, task: '1', advice: 'Put a 1 in it' });
  expect(redone).toMatchObject({ status: 'completed', e2e: { attempts: 2 }, proof: { attempts: 2 } });
  expect(redone.tasks).toMatchObject([{ status: 'completed', attempts: 2, warnings: [] }, { attempts: 1 }]);
  expect(fake.prompts[3]).toMatch(/committed already[^]*Put a 1 in it/);
  expect((await runDiff({ run, task: '1' })).sections).toHaveLength(2);

  await fake.folder.sh("printf '## Task 3: Three\\n' >> plan.md");
  expect(await fake.resume({ run })).toMatchObject({ status: 'completed', e2e: { attempts: 3 } });
  expect(await fake.commits()).toEqual([
    'Task 1: One',
    'Task 2: Two',
    'Task 1: One (revised)',
    'Task 3: Three',
  ]);
});

test('a task of a parallel run is redone on top of the others, and the branch is finished', async () => {
  const fake = await fakeRun(independent(2), {
    1: ['touch one', 'test -e two && echo 1 > one'],
    2: ['touch two'],
  });
  const { id: run } = await fake.start({ parallel: 2, base: 'main' });
  await redoOn(fake.runtime, { run, task: '1', advice: 'Put a 1 in it' });
  await fake.project.sh('touch upstream; git add upstream; git commit -qm Upstream');
  expect(await finishOn(fake.runtime, { run, onto: 'main' })).toMatchObject({ status: 'completed' });
  expect((await fake.commits()).slice(2)).toEqual(['Task 1: Part 1 (revised)']);
  expect([fake.folder.read('one'), fake.folder.has('upstream'), fake.forks()]).toEqual(['1\n', true, []]);
});

test('a run pauses after a task, and again after that is redone', async () => {
  const fake = await fakeRun(TWO_TASKS, ['touch one', 'touch more', 'touch two']);
  await expect(fake.start({ pauseAfter: '7' })).rejects.toMatchObject({ code: 'task-not-found' });
  const paused = {
    status: 'interrupted',
    paused: true,
    tasks: [{ status: 'completed' }, { status: 'pending' }],
  };
  const { id: run, ...first } = await fake.start({ pauseAfter: '1' });
  expect(first).toMatchObject(paused);
  await expect(redoOn(fake.runtime, { run, task: '2' })).rejects.toMatchObject({ code: 'run-unfinished' });
  await expect(finishOn(fake.runtime, { run })).rejects.toMatchObject({ code: 'run-unfinished' });
  await expect(fake.resume({ pauseAfter: '1' })).rejects.toMatchObject({ code: 'usage' });
  expect(await redoOn(fake.runtime, { run, task: '1', advice: 'More' })).toMatchObject(paused);
  expect(await fake.resume()).toMatchObject({ status: 'completed', paused: false });
});

test("the next plan takes a sandbox unless a person's commits are under review, and redo finds another", async () => {
  const turns = ['touch monday', 'touch tuesday', 'touch again'];
  const fake = await fakeRun('', turns, [], { 'monday.md': ONE_TASK, 'tuesday.md': ONE_TASK });
  const { project, world, runtime } = fake;
  const start = (file: string) =>
    runLoadedPlan(loadPlan(join(project.path, file)), undefined, { cwd: project.path }, runtime);
  const [monday, tuesday] = [await start('monday.md'), await start('tuesday.md')];
  expect([monday, tuesday]).toMatchObject([
    { sandbox: 'orchestrator-1', baseName: 'main' },
    { sandbox: 'orchestrator-1' },
  ]);

  await world.at(tuesday.path).sh('echo mine > tuesday; git commit -qam Mine');
  const redone = await redoOn(runtime, { run: monday.id, task: '1' });
  expect(redone).toMatchObject({ status: 'completed', sandbox: 'orchestrator-2', branch: 'ktrdr/monday' });
  expect(await world.at(tuesday.path).git('branch', '--show-current')).toBe('ktrdr/tuesday');
  expect(await project.git('diff', '--name-only', 'main', 'ktrdr/monday')).toBe('again\nmonday\nmonday.md');
});

test("a run builds on its sandbox's branch, or on the base that it is given", async () => {
  const fake = await fakeRun(ONE_TASK, ['test -e half && touch whole', 'test -e half || touch fresh']);
  await fake.folder.sh('git switch -qc feature; touch half; git add half; git commit -qm Half');
  await expect(fake.start({ base: 'nowhere' })).rejects.toMatchObject({ code: 'base-invalid' });
  const run = await fake.start();
  expect(run).toMatchObject({ status: 'completed', baseName: 'feature' });
  expect(readFileSync(run.report, 'utf8')).toContain(
    `from feature (${run.base.slice(0, 7)}). 2 files changed`,
  );
  expect(await fake.start({ base: 'HEAD' })).toMatchObject({
    baseName: 'main',
    branch: 'ktrdr/plan-2',
    tasks: [{ files: ['fresh'] }],
  });
});
