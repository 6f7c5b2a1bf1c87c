// A run's page in a real browser, with a stored run and no engine. Each test continues from where the last one ended.
import type { Browser, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { appendEvent, saveRun } from '../../../src/orchestrator/record/store.ts';
import { eventually, sharedWorld } from '../../support/index.ts';
import { attempt, failed } from '../orchestrator/fixtures.ts';
import { launchChromium, newPage, shows } from './browser.ts';
import { serve } from './serve.ts';
import { newRun } from './stored-runs.ts';

const MARKUP = '<img src=x onerror=alert(1)>';
const LONG = 'a-very-long-name-'.repeat(12);
const PLAN = `# Gift cards ${LONG}
## Task 1: Sell
Sell ${MARKUP}
## Task 2: Redeem
**Depends on:** 1
## Task 3: Report
**Depends on:** 1
## Task 4: Refund
**Depends on:** 2`;

const world = sharedWorld();
const complaints: string[] = [];
const patches: string[] = [];
let browser: Browser;
let page: Page;

const task = (id: number) => page.getByRole('listitem', { name: `Task ${id}` });
const file = (path: string) => page.getByRole('article', { name: path });
const openTab = (name: string) =>
  page.getByRole('navigation', { name: 'Parts of the run' }).getByRole('link', { name }).press('Enter');
const numbered = (count: number, text: string) =>
  Array.from({ length: count }, (_, n) => `${text} ${n + 1}\n`);

beforeAll(async () => {
  const project = await world.enter().project({ 'cards.js': 'one\ntwo\nthree\n' });
  const { run, update, complete, park } = await newRun(project, 'gifts', PLAN);
  const question = { text: 'Do cards expire?', options: ['Never', 'Yearly'] };
  const answered = [
    { kind: 'question' as const, question: question.text, answer: { option: 'Never' }, afterAttempt: 1 },
  ];
  update(0, { answered }, attempt('asked', { question, answer: 'Never' }), failed('the first tree'));
  await complete(0, { 'cards.js': `one\n${MARKUP}\u202E\nthree\n` }, { summary: `Sells ${MARKUP}` });
  update(
    1,
    {},
    attempt('asked', { question, answer: 'As in an earlier release' }),
    failed('\x1b[31ma red tree\x1b[0m'),
  );
  park(1);
  update(
    2,
    { warnings: ['The check is flaky'] },
    attempt('asked', { question, answer: 'Yearly', assumed: true }),
  );
  const many = Object.fromEntries(
    Array.from({ length: 300 }, (_, n) => [`many/${n}.txt`, numbered(20, 'line').join('')]),
  );
  await complete(2, {
    'data.csv': numbered(5000, 'row').join(''),
    [`${LONG}.txt`]: 'x'.repeat(50_000),
    ...many,
  });
  saveRun(run);
  for (const text of numbered(20_000, 'thought'))
    appendEvent(run.id, { type: 'agent-text', text: text.trim(), task: '1' });

  browser = await launchChromium();
  page = await newPage(browser);
  page.on('console', (message) => complaints.push(message.text()));
  page.on('pageerror', (error) => complaints.push(error.message));
  page.on('request', (request) => request.url().includes('/patch?') && patches.push(request.url()));
  await page.goto((await serve(world)).url);
});
afterAll(() => browser?.close());

test('a run has a URL of its own, which a reload and the back button keep', async () => {
  await page.getByRole('heading', { name: 'Gift cards' }).getByRole('link').press('Enter');
  expect(new URL(page.url()).pathname).toBe('/runs/gifts');
  await page.goBack();
  await page.getByRole('region', { name: 'Runs' }).waitFor();
  await page.goForward();
  await page.reload();
  await shows(page.getByRole('heading', { level: 1 }), 'Gift cards');
});

test('tasks show their dependencies, failures, questions, answers and assumptions', async () => {
  await shows(
    task(2),
    /parked[^]*after Task 1[^]*You wrote: As in an earlier release[^]*Attempt 2 failed[^]*output of a red tree$/,
  );
  await shows(task(3), /Assumed: Do cards expire\? → Yearly\s+Warning: The check is flaky/);
  await shows(task(4), /pending\s+waits for Task 2 \(parked\)/);
  await task(3).getByText('2 attempts').press('Enter');
  await shows(task(3), 'Attempt 2 passed');
  expect(await task(3).innerText()).not.toContain('You wrote');

  for (const summary of ['What the plan says', '3 attempts, 1 failed, 1 answer', 'Output'])
    await task(1).getByText(summary).press('Enter');
  await shows(
    task(1),
    /Sells <img[^]*Sell <img[^]*Do cards expire[^]*You chose: Never[^]*output of the first tree[^]*passed the gate, and: npm test/,
  );
});

test('advice is shown until an attempt takes it', async () => {
  await page.getByLabel('Advice for the next attempt').fill('Mind the tax');
  await page.keyboard.press('Control+Enter');
  await shows(page.getByRole('complementary'), 'Waits for the next attempt: Mind the tax');
  expect(await page.getByLabel('Advice for the next attempt').inputValue()).toBe('');
});

test('a large diff loads only what is near, and a long file in parts', async () => {
  await openTab('Changes');
  await shows(page.getByRole('main'), /303 files[^]*Show more \(103 files left\)/);
  await page.getByRole('navigation', { name: 'Files' }).getByRole('button', { name: 'cards.js' }).click();
  await shows(file('cards.js'), /2\s+-\s+two\s+2\s+\+\s+<img src=x onerror=alert\(1\)>‹U\+202E›/);
  expect(patches.length).toBeLessThan(15);
  expect(patches.join()).not.toContain('data.csv');

  await file('data.csv').getByRole('button', { expanded: false }).click();
  await shows(file('data.csv'), /row 999\s+Show more \(4,001 lines left\)/);
  await file('data.csv').getByRole('button', { name: 'Show more' }).click();
  await shows(file('data.csv'), /row 1999\s+Show more/);
});

test('a comment quotes a line, and goes to the task that wrote it', async () => {
  await file('cards.js').locator('.line-added .numbers').click();
  await page.keyboard.type('Escape this.');
  expect(await page.getByLabel('What should change?').inputValue()).toMatch(
    /^cards\.js:2\n> <img.*\nEscape this\.$/,
  );
  expect(await page.getByLabel('Task to redo').inputValue()).toBe('1');

  await page.getByLabel('Show', { exact: true }).selectOption('1');
  await shows(page.getByRole('main'), /Task 1: Sell \(\w{7}\)\s+1 file/);
  expect(await page.getByLabel('What should change?').inputValue()).toContain('Escape this.');
});

test('a long transcript shows its end, follows it, and can be searched whole', async () => {
  await openTab('Transcript');
  const log = page.getByRole('log');
  await shows(log, /^Show earlier \(19,500 lines\)[^]*thought 20000$/);
  appendEvent('gifts', { type: 'agent-text', text: 'Of another task', task: '2' });
  appendEvent('gifts', { type: 'agent-tool', tool: 'Bash', detail: MARKUP, task: '1' });
  await shows(log, /thought 20000\s+\S+\s+Task 1\s+Bash <img src=x onerror=alert\(1\)>$/);
  await log.getByRole('button', { name: 'Show earlier' }).click();
  await shows(log, 'Show earlier (19,001 lines)');
  await page.getByRole('button', { name: 'Follow' }).waitFor();
  await page.getByLabel('Filter').fill('THOUGHT 7777');
  await shows(log, /^\S+\s+Task 1\s+thought 7777$/);
});

test('every tab fits a phone, has no tooltip, and makes no element of what an agent wrote', async () => {
  await page.getByLabel('Show', { exact: true }).selectOption('');
  await page.setViewportSize({ width: 340, height: 700 });
  for (const [tab, text] of [
    ['Tasks', 'Task 4'],
    ['Changes', '303 files'],
    ['Transcript', 'Of another task'],
  ] as const) {
    await openTab(tab);
    await shows(page.getByRole('main'), text);
    await eventually(async () =>
      expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(340),
    );
    expect(await page.locator('[title], main img').count()).toBe(0);
  }
  expect(complaints).toEqual([]);
});
