import { expect, test } from 'vitest';
import { lockRun, runPath, saveRun } from '../../../src/orchestrator/record/store.ts';
import { answerRun, resumeRun } from '../../../src/orchestrator/resume.ts';
import { listRuns, runStatus } from '../../../src/orchestrator/status.ts';
import { testWorld } from '../../support/index.ts';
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

test('what a killed attempt spent is read from its transcript, once', async () => {
  const world = testWorld().enter();
  const tokens = { input: 1000, output: 0, cacheRead: 0, cacheWrite: 0 };
  const run = runWith([attempt('passed', { tokens })], [attempt('running', { costUsd: 0 })]);
  const turn = (id: string) =>
    JSON.stringify({ type: 'assistant', message: { id, content: [], usage: { input_tokens: 2000 } } });
  const afterKill = (...lines: string[]) => {
    saveRun(run);
    world.at(runPath(run.id)).write({ 'transcripts/2-attempt-1.log': lines.join('\n') });
    return answerRun(run.id, 'stop');
  };

  expect(await afterKill(turn('a'), turn('a'), turn('b'), '{"type":"assi')).toMatchObject({
    costUsd: 1.25,
    costEstimated: true,
    tasks: [{}, { attempts: 0, costUsd: 1 }],
  });
  expect(await resumeRun({ run: run.id })).toMatchObject({ costUsd: 1.25 });
  expect(await afterKill(turn('a'), '{"type":"result","total_cost_usd":3}')).toMatchObject({
    costUsd: 3.25,
    costEstimated: false,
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
