import { appendFileSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { type LoggedEvent, readRunEvents, streamRunEvents } from '../../../src/orchestrator/logs.ts';
import { runPath } from '../../../src/orchestrator/record/store.ts';
import { pauseRun, stopRun, tellRun } from '../../../src/orchestrator/steer.ts';
import { eventually } from '../../support/index.ts';
import { fakeRun, ONE_TASK, TWO_TASKS } from './fake-runtime.ts';

/** The run waits after this turn, until it is interrupted. */
const BUSY = { outcome: 'rate-limited', retryAfterMs: 50_000 } as const;

test('a run is followed, advised, paused and resumed by another caller', async () => {
  const fake = await fakeRun(TWO_TASKS, [BUSY, 'touch one', 'touch two']);
  const here = { cwd: fake.project.path };
  const running = fake.start();
  await eventually(() => expect(fake.prompts).toHaveLength(1));
  const seen: LoggedEvent[] = [];
  const following = streamRunEvents({ ...here, follow: true, onEntry: (event) => seen.push(event) });
  await eventually(() => expect(JSON.stringify(seen)).toContain('API is busy'));

  await tellRun({ ...here, text: 'Use cents' });
  await tellRun({ ...here, text: 'Keep the URL', task: '2' });
  await expect(tellRun({ ...here, text: 'x', task: '9' })).rejects.toMatchObject({ code: 'task-not-found' });
  await expect(tellRun({ ...here, text: ' ' })).rejects.toMatchObject({ code: 'usage' });
  for (const run of [await pauseRun(here), await running, await following])
    expect(run).toMatchObject({ status: 'interrupted', paused: true, error: null });
  expect(seen.at(-1)).toMatchObject({ type: 'run-stopped' });
  await expect(pauseRun(here)).rejects.toMatchObject({ code: 'run-not-running' });

  expect(await fake.resume()).toMatchObject({ status: 'completed', paused: false, warnings: [] });
  expect(fake.prompts.map((prompt) => prompt.match(/Use cents|Keep the URL/g))).toEqual([
    null,
    ['Use cents'],
    ['Keep the URL'],
  ]);
  await expect(tellRun({ ...here, text: 'Late' })).rejects.toMatchObject({ code: 'run-finished' });
});

test('stop gives up a running run, keeps its files, and says which advice came too late', async () => {
  const fake = await fakeRun(ONE_TASK, [{ ...BUSY, sh: 'touch half' }]);
  const here = { cwd: fake.project.path };
  const running = fake.start();
  await eventually(() => expect(fake.folder.has('half')).toBe(true));
  await tellRun({ ...here, text: 'Use cents' });
  const [stopped, own] = [await stopRun(here), await running];
  for (const run of [stopped, own]) expect(run).toMatchObject({ status: 'failed', paused: false });
  expect(readFileSync(own.report, 'utf8')).toContain('No agent got the advice "Use cents"');
  expect(fake.folder.has('half')).toBe(true);
  await expect(stopRun(here)).rejects.toMatchObject({ code: 'run-finished' });
});

test('stop gives up a waiting run, whose events are read in pages past broken and oversized lines', async () => {
  const fake = await fakeRun(ONE_TASK, [
    { verdict: { status: 'question', text: 'Which?', options: ['stop'] } },
  ]);
  const { id } = await fake.start();
  expect(await stopRun({ run: id })).toMatchObject({ status: 'failed' });

  const { next } = readRunEvents(id);
  const line = (text: string) => `${JSON.stringify({ at: '2026-01-01', type: 'agent-text', text })}\n`;
  const append = (text: string) => appendFileSync(runPath(id, 'events.jsonl'), text);
  append(`{"at":\n${line('x'.repeat(1_500_000))}${line('last')}${line('unfinished').trim()}`);
  const seen: LoggedEvent[] = [];
  await streamRunEvents({ run: id, onEntry: (event) => seen.push(event) });
  expect(seen.slice(-2)).toMatchObject([{ type: 'run-stopped' }, { text: 'last' }]);
  expect(readRunEvents(id, { from: next }).events).toEqual([]);
  const tail = readRunEvents(id, { from: -200 });
  append('\n');
  expect([tail.events, readRunEvents(id, { from: tail.next }).events]).toMatchObject([
    [{ text: 'last' }],
    [{ text: 'unfinished' }],
  ]);
});
