import { expect, test } from 'vitest';
import { readRun } from '../../../src/orchestrator/record/store.ts';
import { eventually } from '../../support/index.ts';
import { fakeRun, ONE_TASK } from './fake-runtime.ts';

const asks = (...options: string[]) => ({
  verdict: { status: 'question' as const, text: 'On a bad row?', options },
});

test('the prompt confirms giving up, and takes quoted text as own words', async () => {
  const fake = await fakeRun(ONE_TASK, [asks('4', '8')]);
  const { id } = await fake.start();
  const terminal = fake.project.terminal(['orchestrator', 'resume']);
  await terminal.waitFor('Your answer');
  expect(terminal.output).toMatch(/ - 4\s+- 8\s+- stop: Give the run up/);
  terminal.type('stop\n');
  await terminal.waitFor('Give the run up for good? [y/N]');
  terminal.type('\n');
  await eventually(() => expect(terminal.output).toMatch(/put it in quotes[^]*Your answer/));
  terminal.type('"stop"\n');
  await eventually(() =>
    expect(readRun(id)?.tasks[0]?.answered).toMatchObject([{ answer: { text: 'stop' } }]),
  );
  expect(readRun(id)?.outcome).toBeUndefined();
});

test('an option named stop answers the question, and --give-up ends the run', async () => {
  const fake = await fakeRun(ONE_TASK, [asks('stop', 'continue'), asks('Stop')]);
  await fake.start();
  expect(await fake.resume({ answer: '1' })).toMatchObject({ status: 'waiting' });
  expect(fake.prompts[1]).toContain('On a bad row?\n- stop\n- continue\nThe person in charge says: stop');

  const resume = (...flags: string[]) => fake.project.ktrdr(['orchestrator', 'resume', ...flags]);
  expect((await resume()).stdout).toMatch(/1\. Stop\s+- resume --give-up: Give the run up/);
  expect((await resume('--text', 'Go', '--give-up')).stderr).toContain('cannot be used with');
  expect((await resume('--option', 'Go')).stderr).toContain('"Go" is not one of the options');
  expect(await resume('--give-up', '--json')).toMatchObject({ status: 2, json: { status: 'failed' } });
});
