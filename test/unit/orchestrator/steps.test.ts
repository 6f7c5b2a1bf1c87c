import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { runPath } from '../../../src/orchestrator/record/store.ts';
import { answerRun } from '../../../src/orchestrator/resume.ts';
import { runStatus } from '../../../src/orchestrator/status.ts';
import { fakeRun, interruptAt, ONE_TASK, type Turn, TWO_TASKS } from './fake-runtime.ts';

const fails = (sh: string): Turn => ({ sh, verdict: { status: 'failed', text: 'No luck' } });
const asks: Turn = {
  verdict: { status: 'question', text: 'Which tea?', options: ['Green', 'Black'] },
};
const CHANGE_STACK = `echo '{"web":{"image":"web:2","privileged":true}}' > stack.json`;

describe('verification', () => {
  test('each task is committed, the scenario is fixed, and the events are in one file', async () => {
    const turns = ['touch one', 'touch two', fails('true'), 'touch fix', 'true'];
    const fake = await fakeRun(`${TWO_TASKS}## E2E Test\nBuy tea.`, turns, ['test -e one']);
    const run = await fake.start();
    expect(run).toMatchObject({ status: 'completed', step: null, costUsd: 5, e2e: { attempts: 3 } });
    expect(await fake.commits()).toEqual(['Task 1: One', 'Task 2: Two', 'Fix the E2E scenario']);
    const lines = readFileSync(runPath(run.id, 'events.jsonl'), 'utf8').trim().split('\n');
    const events = lines.map((line) => JSON.parse(line));
    expect(events.filter(({ type }) => type.startsWith('run-'))).toMatchObject([
      { type: 'run-started', run: { status: 'running' } },
      { type: 'run-stopped', status: 'completed', at: expect.any(String) },
    ]);
    expect(events.filter(({ type }) => type === 'step')).toHaveLength(5);
  });

  test.each([
    ['changed nothing', 'true', /changed no file/],
    ['fails the gate', 'touch crash', /did not pass the gate[^]*web exited[^]*the log of web/],
    ['fails a check', 'touch other', /exited with status 1[^]*one is missing/],
    ['comes with no verdict', { sh: 'touch one', verdict: undefined }, /no clear verdict/],
  ])('work that %s is not committed, and the next agent is told why', async (_, claim, reason) => {
    const checks = ['test -e one || { echo one is missing; exit 1; }'];
    const fake = await fakeRun(ONE_TASK, [claim, 'rm -f crash other; touch one'], checks);
    expect(await fake.start()).toMatchObject({ status: 'completed', tasks: [{ attempts: 2 }] });
    expect(fake.prompts[1]).toMatch(reason);
    expect(await fake.folder.git('log', '--format=', '--name-only', 'main..')).toBe('one\nplan.md');
  });

  test('a commit that a person makes during verification is kept, and verified with the work', async () => {
    const person = 'test -e mine || { touch mine; git add mine; git commit -qm Mine; }';
    const fake = await fakeRun(
      ONE_TASK,
      ['touch one'],
      [`test -e one || exit 0; echo run >> ~/checked; ${person}`],
    );
    await fake.start();
    expect(await fake.commits()).toEqual(['Mine', 'Task 1: One']);
    expect(await fake.folder.git('diff', '--name-only', 'main', 'HEAD')).toBe('mine\none\nplan.md');
    expect(fake.world.read('home/checked')).toBe('run\nrun\nrun\n');
  });

  test('the report never credits a task with a check that was added later', async () => {
    const fake = await fakeRun(TWO_TASKS, ['touch one', asks, 'touch two']);
    await fake.start();
    fake.project.write({ 'ktrdr.yaml': { checks: ['test -e two'] } });
    const report = readFileSync((await fake.resume({ answer: 'Green' })).report, 'utf8');
    expect(report).toMatch(/Task 1: One .* gate only .*\n.*Task 2: Two .* gate, 1 check /);
    expect(report).toMatch(
      /- `test -e two`[^]*For Task 1 \(\w{7}\), the.*Only the gate[^]*For Task 2 \(\w{7}\), .*the same checks/,
    );
  });

  test('a stack that is broken before the first agent fails the run', async () => {
    const fake = await fakeRun(ONE_TASK, []);
    await fake.folder.commit({ crash: '' });
    await expect(fake.start()).rejects.toMatchObject({ code: 'gate-failed' });
    expect(await runStatus({ cwd: fake.project.path })).toMatchObject({ status: 'failed', step: null });
  });
});

describe('escalations', () => {
  test('three failures ask a person, whose advice gives three more attempts', async () => {
    const fake = await fakeRun(
      ONE_TASK,
      ['a', 'b', 'c', 'd'].map((name) => fails(`touch ${name}`)).concat('true'),
    );
    expect(await fake.start()).toMatchObject({ status: 'waiting', escalation: { kind: 'failure' } });
    expect(await fake.commits()).toEqual([]);
    expect(await fake.resume({ answer: 'Boil it' })).toMatchObject({ tasks: [{ attempts: 5 }] });
    expect(fake.prompts[3]).toContain('says: Boil it');
  });

  test('a question waits for its answer, which a fresh agent gets from the inbox', async () => {
    const fake = await fakeRun(TWO_TASKS, [asks, 'touch one', 'touch two']);
    const { id, escalation } = await fake.start();
    expect(await fake.resume()).toMatchObject({ status: 'waiting', escalation });
    await answerRun(id, '2');
    expect(await fake.resume()).toMatchObject({ status: 'completed', escalation: null });
    expect(fake.prompts[1]).toMatch(/Which tea\?\n[^]*says: Black/);
  });

  test('throttling uses up no attempt, and a rejected credential stops the run at once', async () => {
    const throttled: Turn = { outcome: 'rate-limited', retryAfterMs: 20 };
    const rejected: Turn = { outcome: 'credential-rejected', text: 'Bad key' };
    const fake = await fakeRun(ONE_TASK, [throttled, throttled, throttled, rejected, 'touch one']);
    await expect(fake.start()).rejects.toMatchObject({ code: 'credential-rejected' });
    const stopped = await runStatus({ cwd: fake.project.path });
    expect(stopped).toMatchObject({ status: 'interrupted', error: 'Bad key' });
    expect(await fake.resume()).toMatchObject({ status: 'completed', error: null, tasks: [{ attempts: 1 }] });
  });

  test('a spent budget stops the next task, until it is raised', async () => {
    const fake = await fakeRun(TWO_TASKS, ['touch one', 'touch two']);
    const { escalation } = await fake.start({ budgetUsd: 1 });
    expect(escalation).toMatchObject({ kind: 'budget', taskId: '2' });
    expect(await fake.resume()).toMatchObject({ escalation });
    expect(await fake.resume({ budgetUsd: 5 })).toMatchObject({ status: 'completed', costUsd: 2 });
  });

  test.each([
    ['skip', 'skipped', 'two'],
    ['start-over', 'completed', 'one\ntwo'],
  ])('%s rescues the work and resets code and data, even when interrupted', async (answer, status, files) => {
    const junk = fails('touch junk; echo bad >> ~/data');
    const rest = files.split('\n').map((name) => `touch ${name}`);
    const fake = await fakeRun(TWO_TASKS, [junk, junk, ...rest]);
    await fake.start();
    await expect(fake.resume({ answer, ...interruptAt('restoring the data') })).rejects.toThrow();
    const { tasks } = await fake.resume();
    expect(tasks).toMatchObject([{ status, rescued: [expect.any(String)] }, { status: 'completed' }]);
    expect(await fake.folder.git('diff', '--name-only', 'main', 'HEAD', ':!plan.md')).toBe(files);
    expect(await fake.folder.git('diff', '--name-only', 'main', `${tasks[0]?.rescued[0]}`)).toBe('junk');
    expect(fake.world.read('home/data')).toBe('');
  });

  test.each([
    ['approve', 'web:2'],
    ['reject', 'web:1'],
  ])('a change to the stack waits, and after %s the image is %s', async (answer, image) => {
    const fake = await fakeRun(ONE_TASK, [`${CHANGE_STACK}; touch one`, 'git checkout -q stack.json']);
    const { escalation } = await fake.start();
    expect(escalation).toMatchObject({
      kind: 'stack-change',
      details: expect.stringContaining('privileged'),
    });
    expect(fake.applied).toEqual([{ web: { image: 'web:1' } }]);
    expect(await fake.resume({ answer })).toMatchObject({ status: 'completed' });
    expect(fake.applied.slice(1)).toMatchObject([{ web: { image } }]);
  });

  test('a task that is added while the scenario waits runs before it', async () => {
    const fake = await fakeRun(`${ONE_TASK}## E2E Test\nBuy.`, ['touch one', asks, 'touch two', 'true']);
    await fake.start();
    fake.project.write({ 'plan.md': `${TWO_TASKS}## E2E Test\nBuy.` });
    expect(await fake.resume({ answer: 'Green' })).toMatchObject({ status: 'completed' });
    expect(await fake.commits()).toEqual(['Task 1: One', 'Task 2: Two']);
  });
});

test.each([
  "Starting the agent's container",
  'Starting the stack',
  'Before the first task: checking',
  'Task 1: saving the data',
  'Task 1 (1 of 2)',
  'Task 1: verifying the stack',
  'Task 1: checking',
  "Task 2: the model's API is busy",
  'Proof from scratch: verifying',
])('a run that is interrupted at "%s" resumes, and repeats no work', async (words) => {
  const retryAfterMs = words.includes('busy') ? 3000 : 1;
  const turns: Turn[] = ['touch one', { outcome: 'overloaded', retryAfterMs }, 'touch two'];
  const fake = await fakeRun(TWO_TASKS, turns, ['true']);
  await expect(fake.start(interruptAt(words))).rejects.toMatchObject({
    exitCode: 130,
  });
  expect(await runStatus({ cwd: fake.project.path })).toMatchObject({ status: 'interrupted', error: null });
  expect(await fake.resume()).toMatchObject({
    status: 'completed',
    tasks: [{ attempts: 1 }, { attempts: 1 }],
  });
  expect(await fake.commits()).toEqual(['Task 1: One', 'Task 2: Two']);
});
