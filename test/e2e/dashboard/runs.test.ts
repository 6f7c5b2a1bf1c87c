// One run, driven from the page. Each test continues from where the last one ended.
import type { Browser, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, test } from 'vitest';
import type { RunSummary } from '../../../src/orchestrator/record/summary.ts';
import { eventually, type Folder, sharedWorld } from '../../support/index.ts';
import { launchChromium, newPage, shows } from '../../unit/dashboard/browser.ts';
import { type Served, serve } from '../../unit/dashboard/serve.ts';
import { orchestrate, planOf, promptOf, scriptedProject } from '../orchestrator/scripted.ts';

const ADVICE = 'Use "tea" & <b>$HOME</b>';

const world = sharedWorld();
let browser: Browser;
let page: Page;
let dashboard: Served;
let project: Folder;
let run: RunSummary;

const card = () => page.getByRole('article', { name: /^Run / });
const press = (name: string | RegExp) => card().getByRole('button', { name }).press('Enter');
const post = (verb: string, body?: object) =>
  dashboard.call(`/api/runs/${run.id}/${verb}`, { method: 'POST', body: JSON.stringify(body) });

async function open(): Promise<void> {
  dashboard = await serve(world);
  await page.goto(dashboard.url);
}

beforeAll(async () => {
  browser = await launchChromium();
  page = await newPage(browser);
  const plan = planOf(
    `if grep -q 'in [c]harge' /tmp/prompt; then echo '    cap_add: [NET_RAW]' >> compose.yaml; else echo '<i>no tea</i>'; exit 1; fi`,
    'touch begun; until [ -e go ]; do sleep 0.1; done',
  );
  project = await scriptedProject({ 'plan.md': plan }, {}, world);
  run = await orchestrate(project, 4, 'run', 'plan.md');
  await open();
});
afterAll(async () => {
  // A background run has its own process group, so the world's cleanup would miss it.
  if (dashboard && !dashboard.process.ended) await post('pause');
  await browser?.close();
});

test('a waiting run shows its question, and keeps a half-typed answer through updates', async () => {
  await shows(
    card(),
    /waiting[^]*0 of 2 tasks done[^]*\$0\.00[^]*failed the same way twice[^]*<i>no tea<\/i>/,
  );
  await eventually(async () => expect(await page.title()).toContain('(1) Waiting for you'));
  await card().getByRole('textbox').fill(ADVICE);
  for (let polls = 0; polls < 2; polls++) await page.waitForResponse('**/api/runs');
  expect(await page.locator(':focus').inputValue()).toBe(ADVICE);
});

test('the answer reaches the agent, and its change to the stack is shown for approval', async () => {
  await page.keyboard.press('Control+Enter');
  await shows(
    card().getByRole('list', { name: 'Changes to the stack' }),
    '+ services.web.cap_add: ["NET_RAW"]',
  );
  expect(promptOf(run, '1', 3)).toContain(ADVICE);
  expect(await card().getByRole('textbox').count()).toBe(0);
});

test('an answer to the earlier question is refused, and Up refuses the unapproved change', async () => {
  const stale = await post('answer', { answer: { option: 'approve' }, escalationId: run.escalation?.id });
  expect(stale).toMatchObject({ status: 409, body: expect.stringContaining('answer-stale') });

  await world.at(run.path).ktrdrOk(['sandbox', 'down']);
  await shows(page.getByRole('article', { name: `Sandbox ${run.sandbox}` }), 'untrusted');
  let warning = '';
  page.once('dialog', (dialog) => {
    warning = dialog.message();
    return dialog.accept();
  });
  await page.getByRole('button', { name: `Up ${run.sandbox}` }).click();
  expect(warning).toMatch(/It refuses a change to the stack[^]*Up does not approve it/);
  await eventually(async () =>
    expect((await dashboard.call('/api/sandboxes')).body).toContain('stack-unapproved'),
  );
});

test('an approved run outlives the dashboard, and the next one can pause it', async () => {
  await press(/^approve/);
  await shows(card(), /running[^]*1 of 2 tasks done[^]*Task 2/);
  await eventually(() => expect(world.at(run.path).has('begun')).toBe(true));
  // The refusal of Up is no longer true.
  await page.getByRole('alert').waitFor({ state: 'detached' });
  expect((await dashboard.process.killGroup('SIGINT')).status).toBe(0);

  await open();
  await shows(card(), /running[^]*Pause/);
  expect(await post('resume')).toMatchObject({ status: 409, body: expect.stringContaining('run-active') });
  await press('Pause');
  await shows(card(), 'paused');
  expect((await post('pause')).body).toContain('run-not-running');
});

test('Resume says why a run cannot go on, and finishes it once it can', async () => {
  const sandbox = world.at(run.path);
  await sandbox.git('switch', '--create', 'elsewhere');
  await press('Resume');
  await shows(card().getByRole('alert'), `no longer has ${run.branch} checked out`);

  await sandbox.git('switch', run.branch);
  sandbox.write({ go: '' });
  await press('Resume');
  await shows(card(), /completed[^]*2 of 2 tasks done/);
  expect(await project.git('rev-list', '--count', `main..${run.branch}`)).toBe('2');
});
