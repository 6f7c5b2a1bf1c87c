import { expect, test } from 'vitest';
import { chooseUnfinished } from '../../../src/orchestrator/record/find.ts';
import { lockRun, saveRun } from '../../../src/orchestrator/record/store.ts';
import { answerRun, resumeRun } from '../../../src/orchestrator/resume.ts';
import { listRuns, runStatus } from '../../../src/orchestrator/status.ts';
import { eventually, testWorld } from '../../support/index.ts';
import { attempt, runWith, waitingOn } from './fixtures.ts';

test('a run is running only while a process holds it', async () => {
  testWorld().enter();
  const run = runWith([attempt('running')]);
  saveRun(run);
  const release = lockRun(run.id);
  expect(listRuns()).toMatchObject([{ status: 'running' }]);
  await expect(answerRun(run.id, 'stop')).rejects.toMatchObject({ code: 'run-active' });
  release();
  expect(await runStatus({ run: 'plan-a' })).toMatchObject({ id: run.id, status: 'interrupted' });
  await expect(resumeRun({ run: run.id })).rejects.toMatchObject({ code: 'sandbox-not-found' });
  expect(await answerRun(run.id, 'stop')).toMatchObject({ status: 'failed' });
});

test('what a killed attempt spent is kept, and it uses up no attempt', async () => {
  testWorld().enter();
  const run = runWith([attempt('passed')], [attempt('running', { costUsd: 1 })]);
  saveRun(run);
  expect(await answerRun(run.id, 'stop')).toMatchObject({
    costUsd: 1.25,
    tasks: [{}, { attempts: 0, costUsd: 1 }],
  });
});

test('an answer is taken once, and only for the question that was seen', async () => {
  testWorld().enter();
  const run = runWith([attempt('asked', { question: { text: 'Why?', options: [] } })]);
  const escalation = {
    id: 'new',
    kind: 'question' as const,
    question: 'Why?',
    options: [],
    recommendation: '',
  };
  saveRun(waitingOn(run, escalation));
  await expect(answerRun(run.id, 'So', { escalationId: 'old' })).rejects.toMatchObject({
    code: 'answer-stale',
  });
  expect(await answerRun(run.id, 'So', { escalationId: 'new' })).toMatchObject({
    status: 'interrupted',
    escalation: null,
  });
  await expect(answerRun(run.id, 'So', { escalationId: 'new' })).rejects.toMatchObject({
    code: 'answer-stale',
  });
});

test('an answer needs no lock, and of two at once only one is taken', async () => {
  testWorld().enter();
  const run = runWith([attempt('asked', { question: { text: 'Why?', options: [] } })]);
  saveRun(waitingOn(run, { id: 'e', kind: 'question', question: 'Why?', options: [], recommendation: '' }));
  const release = lockRun(run.id);
  expect(listRuns()).toMatchObject([{ status: 'waiting' }]);
  const results = await Promise.allSettled([answerRun(run.id, 'So'), answerRun(run.id, 'Thus')]);
  expect(results).toMatchObject([{ status: 'fulfilled' }, { status: 'rejected' }]);
  release();
  expect(listRuns()).toMatchObject([{ status: 'interrupted', escalation: null }]);
});

test('an answer that comes while the run is stopping resumes it once it has stopped', async () => {
  testWorld().enter();
  const run = runWith([attempt('asked', { question: { text: 'Why?', options: [] } })]);
  saveRun(waitingOn(run, { id: 'e', kind: 'question', question: 'Why?', options: [], recommendation: '' }));
  const release = lockRun(run.id);
  const resumed = resumeRun({ run: run.id, answer: 'So' });
  await eventually(() => expect(listRuns()).toMatchObject([{ escalation: null }]));
  release();
  // Only a resume looks for the sandbox, which this run never had.
  await expect(resumed).rejects.toMatchObject({ code: 'sandbox-not-found' });
});

test('a damaged run hides no other, and an id is never a path', async () => {
  const world = testWorld().enter();
  expect((await world.ktrdrOk(['orchestrator', 'history', '--json'])).json).toEqual([]);
  saveRun(runWith([]));
  world.at(world.ktrdrHome).write({ 'orchestrator/runs/broken/run.json': '{' });
  const { json, stderr } = await world.ktrdrOk(['orchestrator', 'history', '--json']);
  expect(json).toMatchObject([{ id: 'plan-abc123' }]);
  expect(stderr).toContain('Run broken is left out');
  await expect(runStatus({ run: '../runs/plan-abc123' })).rejects.toMatchObject({ code: 'run-not-found' });
});

test('with no name, a command takes the one unfinished run that suits it, and never guesses', () => {
  const runs = ['running', 'paused', 'waiting'].map((id) => ({ id, isRunning: id === 'running' }));
  const choose = (among: typeof runs, wanted: Parameters<typeof chooseUnfinished>[1]) =>
    chooseUnfinished(among, wanted, (run) => run)?.id;
  expect(choose(runs, 'active')).toBe('running');
  expect(choose(runs.slice(0, 2), 'unfinished')).toBe('paused');
  expect(choose(runs.slice(0, 1), 'unfinished')).toBe('running');
  expect(choose(runs, 'latest')).toBeUndefined();
  expect(() => choose(runs, 'unfinished')).toThrow('Several runs are unfinished');
});
