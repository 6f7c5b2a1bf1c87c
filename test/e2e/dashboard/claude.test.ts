// The real Claude Code against a scripted API, steered only from the run's page.
import { expect, onTestFinished, test } from 'vitest';
import type { RunSummary } from '../../../src/orchestrator/record/summary.ts';
import { agentImage } from '../../support/agent-images.ts';
import { testWorld } from '../../support/index.ts';
import { bash, inTurn, startMessagesApi, verdict } from '../../support/messages-api.ts';
import { launchChromium, newPage, shows } from '../../unit/dashboard/browser.ts';
import { serve } from '../../unit/dashboard/serve.ts';
import { scriptedProject } from '../orchestrator/scripted.ts';

const writes = (workers: number) =>
  inTurn(bash(`echo ${workers} > workers.txt`), verdict('completed', `There are ${workers} workers`));

test('a budget stop, a question, the live transcript, the diff and a redo', async () => {
  const world = testWorld();
  const api = await startMessagesApi(
    inTurn(verdict('question', 'How many workers?', '--option=4', '--option=8', '--option=16')),
  );
  onTestFinished(() => api.close());
  const plan = { 'plan.md': '# Pool\n## Task 1: Size the pool' };
  const project = await scriptedProject(plan, { agent: { image: await agentImage(world) } }, world);
  // The first call to the model spends the budget.
  const args = ['orchestrator', 'run', 'plan.md', '--model=claude-sonnet-4-5', '--budget=0.0001', '--json'];
  const asked = await project.ktrdr(args, { env: api.env });
  expect(asked.status, asked.stderr).toBe(4);
  const run = asked.json as RunSummary;
  expect(run.escalation?.kind).toBe('budget');

  const dashboard = await serve(world, api.env);
  const browser = await launchChromium();
  onTestFinished(async () => {
    await browser.close();
    // A background run has its own process group, so the world's cleanup would miss it.
    await project.ktrdr(['orchestrator', 'pause', run.id]);
  });
  const page = await newPage(browser);
  await page.goto(dashboard.url.replace('/#', `/runs/${run.id}#`));
  const card = page.getByRole('article', { name: 'Run Pool' });
  const write = async (label: string, text: string) => {
    await page.getByLabel(label).fill(text);
    await page.keyboard.press('Control+Enter');
  };
  const openTab = (name: string) =>
    page.getByRole('navigation', { name: 'Parts of the run' }).getByRole('link', { name }).click();

  await shows(card, /The run has spent \S+ of its budget/);
  await write('Or give another budget', '1,50');
  await shows(card.getByRole('alert'), '"1,50" is not an amount. Use only digits and a decimal point');
  await write('Or give another budget', '5');
  await shows(card, 'Task 1 asks: How many workers?');
  api.script = writes(2);
  await write('Or answer in your own words', '2');
  await openTab('Transcript');
  await shows(page.getByRole('log'), 'Bash echo 2 > workers.txt');
  await shows(card, /^Pool\s+completed[^]*of \$5\.00/);
  expect(await card.getByRole('alert').count()).toBe(0);
  expect(api.requests.at(-1)?.prompt).toContain('The person in charge says: 2\n');

  api.script = writes(3);
  await openTab('Changes');
  await page.getByRole('button', { name: 'Comment on workers.txt' }).click();
  await page.keyboard.type('Make it three.');
  await page.getByRole('button', { name: 'Redo' }).click();
  const task = page.getByRole('listitem', { name: 'Task 1' });
  await shows(task, /There are 3 workers[^]*Your advice: workers.txt:\s+Make it three\./);
  await shows(card, /^Pool\s+completed/);
  expect(api.requests.at(-1)?.prompt).toContain('Make it three.');
  await openTab('Changes');
  await shows(page.getByRole('article', { name: 'workers.txt' }).last(), /\+\s+3$/);
});
