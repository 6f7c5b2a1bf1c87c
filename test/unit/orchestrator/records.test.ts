import { expect, test } from 'vitest';
import { answerRun, resumeRun } from '../../../src/orchestrator/resume.ts';
import { lockRun, saveRun } from '../../../src/orchestrator/runs/store.ts';
import { listRuns, runStatus } from '../../../src/orchestrator/status.ts';
import { testWorld } from '../../support/index.ts';
import { attempt, runWith } from './fixtures.ts';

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
  saveRun({ ...run, status: 'waiting', escalation });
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
