import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { nextInReview } from '../../../src/orchestrator/decide/review.ts';
import { fakeRun, ONE_TASK } from './fake-runtime.ts';
import { attempt, failed } from './fixtures.ts';

const finds = (text: string) => ({ verdict: { status: 'failed', text } }) as const;
const findings = failed('a', { role: 'review' }, 'reported');
const silent = failed('a', { role: 'review' }, 'agent');
const badFix = failed('b', { role: 'fix' });

test.each([
  [[], 'review'],
  [[attempt('claimed', { role: 'review' })], 'conclude'],
  [[findings], 'fix'],
  [[findings, attempt('passed', { role: 'fix' })], 'review'],
  [[findings, attempt('passed', { role: 'fix' }), findings], 'conclude'],
  [[findings, badFix], 'fix'],
  [[findings, badFix, badFix], 'conclude'],
  [[findings, failed('a', { role: 'fix' }, 'no-change')], 'conclude'],
  [[silent], 'review'],
  [[silent, silent], 'conclude'],
])('a review always ends without a person: case %#', (attempts, next) => {
  expect(nextInReview(attempts)).toBe(next);
});

test("findings are fixed before the scenario, a reviewer's edits are discarded, and what is left is reported", async () => {
  const turns = [
    'echo sugar > one',
    { ...finds('No milk'), sh: 'touch scribble' },
    'touch milk',
    finds('No <i>cup'),
    'true',
  ];
  const fake = await fakeRun(`${ONE_TASK}Brew it.\n## E2E Test\nTry it.`, turns);
  const run = await fake.start({ review: true });
  expect(run).toMatchObject({
    status: 'completed',
    tasks: [{}],
    review: { status: 'completed', files: ['milk'] },
  });
  expect(fake.prompts[1]).toMatch(/Brew it\.[^]*\+sugar/);
  expect(fake.prompts[2]).toContain('No milk');
  expect(await fake.commits()).toEqual(['Task 1: One', "Fix the review's findings"]);
  expect(readFileSync(run.report, 'utf8')).toContain('**These findings are open:**\n\n> No \\<i\\>cup');
});

test('a completed run can be reviewed, and a fix that fails is set aside', async () => {
  const fake = await fakeRun(ONE_TASK, ['touch one', finds('No milk'), 'touch crash', 'touch more']);
  const { id } = await fake.start();
  const run = await fake.resume({ run: id, review: true });
  expect(run).toMatchObject({ status: 'completed', review: { commit: null, rescued: [expect.any(String)] } });
  expect(await fake.folder.git('status', '--porcelain')).toBe('');
  expect(readFileSync(run.report, 'utf8')).toContain('> No milk');
});
