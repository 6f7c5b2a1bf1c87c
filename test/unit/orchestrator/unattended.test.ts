import { expect, test } from 'vitest';
import { runDiff } from '../../../src/orchestrator/diff.ts';
import { answerRun } from '../../../src/orchestrator/resume.ts';
import { runStatus } from '../../../src/orchestrator/status.ts';
import { eventually } from '../../support/index.ts';
import { fakeRun, independent, ONE_TASK, type Turn, until } from './fake-runtime.ts';

const fails = (sh: string): Turn => ({ sh, verdict: { status: 'failed', text: 'No luck' } });
const asks = (recommendation?: string): Turn => ({
  verdict: { status: 'question', text: 'Which tea?', options: ['Green', 'stop'], recommendation },
});
const unattended = { unattended: true };

test("a question gets the agent's recommendation, which is no person's word and resets no count", async () => {
  const turns = [fails('touch a'), fails('touch b'), asks('stop'), fails('touch c')];
  const fake = await fakeRun(ONE_TASK, turns);
  expect(await fake.start(unattended)).toMatchObject({
    status: 'waiting',
    assumptions: [{ taskId: '1', question: 'Which tea?', answer: 'stop' }],
    escalation: { question: expect.stringContaining('failed 3 times') },
  });
  expect(fake.prompts[3]).toMatch(/No person has seen this.*: stop/);
  expect(fake.prompts[3]).not.toContain('person in charge');
});

test('a task is parked if its question has no recommendation, or is its fourth', async () => {
  const fake = await fakeRun(independent(2), { 1: [asks()], 2: Array(4).fill(asks('Green')) });
  const run = await fake.start(unattended);
  expect(run).toMatchObject({ tasks: [{ status: 'parked' }, { status: 'parked' }] });
  expect([run.escalations.length, run.assumptions.length]).toEqual([2, 3]);
});

test('a failing task is parked with its code and data, others go on, and an answer continues it', async () => {
  const plan = '## Task 1: A\n## Task 2: B\n## Task 3: C\n**Depends on:** none\n';
  const half = fails('echo half > one; echo bad >> $DATA');
  const fake = await fakeRun(plan, {
    1: [half, half, 'cat one three > both'],
    2: ['touch two'],
    3: ['cat one $DATA > three; echo 3 >> three'],
  });
  const parked = await fake.start(unattended);
  expect(parked).toMatchObject({
    status: 'waiting',
    step: null,
    tasks: [{ status: 'parked', sandbox: null }, { status: 'pending' }, { status: 'completed' }],
  });
  expect(await fake.folder.git('status', '--porcelain')).toBe('');
  expect(await fake.folder.git('show', `${parked.tasks[0]?.shelved}:one`)).toBe('half');
  expect((await runDiff({ run: parked.id, task: '1' })).sections).toMatchObject([
    { files: [{ path: 'one' }] },
  ]);
  expect(await fake.resume()).toMatchObject({ escalation: parked.escalation });

  expect(await fake.resume({ answer: 'Use three' })).toMatchObject({ status: 'completed' });
  expect(fake.promptsOf('1')[2]).toMatch(/says: Use three[^]*<other-side>\nTask 3: C[^]*An earlier agent/);
  expect(await fake.commits()).toEqual(['Task 3: C', 'Task 1: A', 'Task 2: B']);
  expect(await fake.folder.git('show', 'HEAD:both')).toBe('half\n3');
  expect(await fake.project.git('for-each-ref', 'refs/ktrdr/shelved', 'refs/ktrdr/rescue')).toBe('');
});

test.each([1, 3])(
  'with %i at a time, nothing is approved by itself, and each answer finds its task',
  async (parallel) => {
    const turns = {
      1: [`echo '{"web":{"image":"web:2","privileged":true}}' > stack.json`],
      2: ['echo changed > contract'],
      3: [fails('touch junk'), fails('touch junk')],
      4: ['touch four'],
    };
    const files = { contract: 'signed\n', 'ktrdr.yaml': { protect: ['contract'] } };
    const fake = await fakeRun(independent(4), turns, [], files);
    const { id, escalations } = await fake.start({ ...unattended, parallel });
    expect(escalations.map(({ kind }) => kind)).toEqual(['stack-change', 'protected-work', 'failure']);
    expect(await fake.commits()).toEqual(['Task 4: Part 4']);
    expect(JSON.stringify(fake.applied)).not.toContain('privileged');
    expect(fake.forks()).toEqual([]);

    await expect(answerRun(id, 'approve', { task: '4' })).rejects.toMatchObject({ code: 'run-not-waiting' });
    await answerRun(id, 'skip', { escalationId: escalations[2]?.id });
    const next = await fake.resume({ answer: 'approve', task: '2' });
    expect(next).toMatchObject({
      escalations: [escalations[0]],
      tasks: [{ status: 'parked' }, { status: 'completed' }, { status: 'skipped', shelved: null }, {}],
    });
    expect(await fake.folder.git('show', '--format=', '--name-only', `${next.tasks[2]?.rescued[0]}`)).toBe(
      'junk',
    );
    expect(await fake.resume({ answer: 'approve' })).toMatchObject({ status: 'completed' });
    expect(fake.applied.at(-1)).toMatchObject({ web: { privileged: true } });
    expect(fake.prompts).toHaveLength(5);
  },
);

test('a run that is busy with another task takes an answer', async () => {
  const fake = await fakeRun(independent(2), {
    1: [asks(), 'touch one'],
    2: [`${until('~/go')}; touch two`],
  });
  const running = fake.start(unattended);
  await eventually(() => expect(fake.promptsOf('2')).toHaveLength(1), 60_000);
  expect(await runStatus({ cwd: fake.project.path })).toMatchObject({ status: 'running', escalations: [{}] });
  expect(await fake.resume({ answer: 'Green' })).toMatchObject({ status: 'running', escalations: [] });
  fake.world.write({ 'home/go': '' });
  expect(await running).toMatchObject({ status: 'completed' });
});

test('a waiting run that is resumed unattended parks its task, whose work outlives giving up', async () => {
  const fake = await fakeRun(independent(2), {
    1: [{ ...(asks() as object), sh: 'touch one' }],
    2: ['touch two'],
  });
  fake.folder.write({ 'plan.md': `${independent(2)}\nA note that is not committed.\n` });
  expect(await fake.start({}, fake.folder)).toMatchObject({
    tasks: [{ status: 'running' }, { status: 'pending' }],
  });
  expect(await fake.resume(unattended)).toMatchObject({
    tasks: [{ status: 'parked' }, { status: 'completed' }],
  });
  expect(await fake.folder.git('show', 'HEAD:plan.md')).toContain('A note');
  const { status, tasks } = await fake.resume({ answer: { giveUp: true } });
  expect([status, await fake.folder.git('ls-tree', '--name-only', `${tasks[0]?.shelved}`, 'one')]).toEqual([
    'failed',
    'one',
  ]);
});
