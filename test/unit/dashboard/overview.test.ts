// The overview in a real browser, with stored runs and no engine.
import { once } from 'node:events';
import { createServer, type Socket } from 'node:net';
import type { Browser, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import type { Answer } from '../../../src/orchestrator/record/run.ts';
import { lockRun, readRun, runHolder, saveRun } from '../../../src/orchestrator/record/store.ts';
import { answerRun } from '../../../src/orchestrator/resume.ts';
import { withInbox } from '../../../src/orchestrator/steps/inbox.ts';
import { createSandbox } from '../../../src/sandbox/create.ts';
import { eventually, type Project, sharedWorld } from '../../support/index.ts';
import { launchChromium, newPage, shows } from './browser.ts';
import { serve } from './serve.ts';
import { newRun, saveAsOf } from './stored-runs.ts';

const world = sharedWorld();
let browser: Browser;
let page: Page;
let project: Project;

const card = (title: string) => page.getByRole('article', { name: `Run ${title}` });
const button = (title: string, name: string) => card(title).getByRole('button', { name, exact: true });

async function asking(title: string, ...options: string[]) {
  const stored = await newRun(project, title.toLowerCase(), `# ${title}\n## Task 1: One`);
  stored.ask(0, 'How many?', options);
  saveRun(stored.run);
  await shows(card(title), 'How many?');
  return stored;
}

function answersOf(id: string): Answer[] | undefined {
  const run = readRun(id);
  return run && withInbox(run).tasks[0]?.answered?.map(({ answer }) => answer);
}

/** With no engine, a run that is resumed stops again at once. */
async function stopped(title: string): Promise<void> {
  await card(title).getByRole('alert').first().waitFor();
  await eventually(() => expect(runHolder(title.toLowerCase())).toBeUndefined());
}

beforeAll(async () => {
  project = await world.enter().project({ 'README.md': '' });
  browser = await launchChromium();
  page = await newPage(browser);
  await page.goto((await serve(world)).url);
});
afterAll(() => browser?.close());

test('a double click answers one run, though the next run takes its place', async () => {
  await asking('First', 'stop', 'continue');
  await asking('Second', 'stop', 'continue');
  const { x = 0, y = 0 } = (await button('First', 'stop').boundingBox()) ?? {};
  const clickedAt = Date.now();
  await page.mouse.click(x + 5, y + 5);
  await eventually(async () => expect(await button('Second', 'stop').boundingBox()).toMatchObject({ x, y }));
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  // Two clicks that are too slow for a double click. Playwright's own clicks can't be given a time.
  const browserInput = await page.context().newCDPSession(page);
  const slowClick = {
    x: x + 5,
    y: y + 5,
    button: 'left',
    clickCount: 1,
    timestamp: (clickedAt + 700) / 1000,
  } as const;
  for (const type of ['mousePressed', 'mouseReleased'] as const)
    await browserInput.send('Input.dispatchMouseEvent', { type, ...slowClick });
  await stopped('First');
  expect(answersOf('first')).toEqual([{ option: 'stop' }]);
  expect(readRun('first')?.outcome).toBeUndefined();
  expect(answersOf('second')).toBeUndefined();
});

test('Give up gives up, also when the agent offered to stop', async () => {
  page.once('dialog', (dialog) => dialog.accept());
  await button('Second', 'Give up').press('Enter');
  await shows(card('Second'), /^Second\s+failed/);
  expect(answersOf('second')).toEqual([{ giveUp: true }]);
});

test("what is written is the person's own words, leaves no draft, and resumes a run that was still stopping", async () => {
  await asking('Workers', 'Four', 'Eight');
  const release = lockRun('workers');
  await card('Workers').getByRole('textbox').fill('2');
  await page.keyboard.press('Control+Enter');
  await shows(card('Workers'), /^Workers\s+running/);
  release();
  await stopped('Workers');
  expect(answersOf('workers')).toEqual([{ text: '2' }]);
  expect(await card('Workers').innerText()).not.toContain('draft');
});

test('a draft outlasts a reload and its question, and an error leaves with the state that it was about', async () => {
  const { run, folder } = await asking('Draft', 'Yes');
  await card('Draft').getByRole('textbox').fill('Half a thought');
  await page.reload();
  expect(await card('Draft').getByRole('textbox').inputValue()).toBe('Half a thought');
  await answerRun(run.id, 'Yes');
  await shows(card('Draft'), /this draft was not sent:\s+Half a thought/);
  await button('Draft', 'Dismiss').click();

  await folder.git('switch', '--create', 'elsewhere');
  await button('Draft', 'Resume').press('Enter');
  await shows(card('Draft').getByRole('alert'), 'no longer has feature/draft checked out');
  await answerRun(run.id, { giveUp: true });
  await shows(card('Draft'), /^Draft\s+failed/);
  await card('Draft').getByRole('alert').waitFor({ state: 'detached' });
});

test('the run that ended last is shown, with its project, its branch and what it skipped', async () => {
  const { run, update } = await newRun(project, 'night', '# Night\n## Task 1: One\n## E2E Test\nBuy tea.');
  (['completed', 'skipped', 'completed'] as const).forEach((status, index) => update(index, { status }));
  for (const n of [1, 2, 3, 4, 5])
    saveAsOf(n, { ...run, id: `quick-${n}`, plan: { path: '', title: 'Quick' }, outcome: 'completed' });
  saveRun({ ...run, startedAt: '2020-01-01T00:00:00.000Z', outcome: 'completed' });
  await shows(
    page.getByRole('article').first(),
    new RegExp(
      `^Night\\s+completed, 1 skipped\\s+${run.sandbox.project}\\s+feature/night[^]*E2E scenario skipped`,
    ),
  );
  await shows(page.getByRole('region', { name: 'Runs' }), 'Show 3 older runs');
  expect(await page.locator('[title]').count()).toBe(0);
});

test.each(['fork-night-1', 'proof-night'])('the sandbox %s is shown as that of its run', async (name) => {
  await createSandbox({ name, cwd: project.path });
  await shows(page.getByRole('article', { name: `Sandbox ${name}` }).getByRole('link'), 'Night');
});

test('a run whose sandbox is gone says so and asks nothing, and an open log says so too', async () => {
  const { folder } = await asking('Gone', 'Yes');
  await page.getByRole('button', { name: 'Logs of gone' }).click();
  await project.git('worktree', 'remove', '--force', folder.path);
  await shows(card('Gone'), "Sandbox gone is gone, so this run can't continue");
  expect(await card('Gone').getByRole('button').allInnerTexts()).toEqual(['Give up']);
  await shows(page.getByRole('complementary', { name: 'Logs of gone' }), 'The sandbox is gone');
});

test('Docker is shown as unreachable or slow, and never as having nothing up', async () => {
  await shows(page.getByRole('banner'), /^ktrdr\s+Docker is unreachable$/);
  expect(await page.getByRole('region', { name: 'Sandboxes' }).getByRole('alert').count()).toBe(1);

  const held: Socket[] = [];
  const silent = createServer((socket) => held.push(socket));
  await once(silent.listen(`${world.path}/no-engine`), 'listening');
  onTestFinished(() => {
    silent.close();
    for (const socket of held) socket.destroy();
  });
  await page.reload();
  await shows(page.getByRole('region', { name: 'Sandboxes' }), 'Docker is slow to answer');
  await shows(card('Night'), 'completed');
});
