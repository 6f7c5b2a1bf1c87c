// The example's plan, with the real Claude Code. Its model is a script that has it run the example's scripted agent.
import { readdirSync, readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import type { RunSummary } from '../../../src/orchestrator/record/summary.ts';
import { agentImage } from '../../support/agent-images.ts';
import { eventually, testWorld } from '../../support/index.ts';
import {
  type ApiRequest,
  bash,
  inTurn,
  type Reply,
  startMessagesApi,
  verdict,
} from '../../support/messages-api.ts';
import { quote } from '../../support/process.ts';

const QUESTION = verdict(
  'question',
  'Which way do I round?',
  '--option=Down',
  '--option=To the nearest cent',
);

function work({ prompt, turn, toolResults }: ApiRequest): Reply {
  const ours = prompt.slice(prompt.search(/Carry out Task|Run the E2E/));
  if (turn === 0) return bash(`printf %s ${quote(ours)} | node plans/scripted-agent.js`);
  const summary = toolResults.join('\n');
  return turn === 1
    ? verdict(summary.startsWith('[scripted agent]') ? 'completed' : 'failed', summary)
    : { text: 'Done.' };
}

test('three tasks become commits, through a question, a false claim, a kill, a bad key and a rate limit', async () => {
  const world = testWorld();
  const api = await startMessagesApi(inTurn(QUESTION));
  onTestFinished(() => api.close());
  const env = { ...api.env, CLAUDE_CODE_MAX_RETRIES: '0' };
  const shop = await world.shop({
    'ktrdr.yaml': {
      shell: 'api',
      checks: ['npm test'],
      agent: { image: await agentImage(world) },
      hooks: { notify: 'cat > "$HOME/event.json"; pwd > "$HOME/notified-in"' },
    },
  });
  const main = await shop.git('rev-parse', 'main');
  const status = async () => (await shop.ktrdrOk(['orchestrator', 'status', '--json'])).json as RunSummary;
  const prompts = (task: string) =>
    api.requests
      .filter(({ turn, prompt }) => turn === 0 && prompt.includes(`Carry out Task ${task} `))
      .map(({ prompt }) => prompt);

  const asked = await shop.ktrdr(
    ['orchestrator', 'run', 'plans/bulk-orders.md', '--model', 'claude-sonnet-4-5', '--json'],
    { env },
  );
  expect(asked.status, asked.stderr).toBe(4);
  expect(asked.json).toMatchObject({
    status: 'waiting',
    sandbox: 'orchestrator-1',
    escalation: { kind: 'question', recommendation: 'Down' },
  });
  expect(JSON.parse(world.read('home/event.json'))).toMatchObject({
    event: 'waiting',
    run: { escalation: { taskId: '1' } },
  });
  expect(world.read('home/notified-in').trim()).toBe(shop.path);

  let hanging = false;
  api.script = (request) => {
    hanging = request.prompt.includes('Carry out Task 3 ') && request.turn === 1;
    return hanging ? 'hang' : work(request);
  };
  const running = shop.spawnKtrdr(['orchestrator', 'resume', '--answer', '2'], { env });
  await eventually(() => expect(hanging, running.output).toBe(true), 400_000);
  expect(await status()).toMatchObject({ status: 'running', step: expect.stringContaining('Task 3') });
  expect((await shop.ktrdr(['orchestrator', 'resume', '--json'], { env })).json).toMatchObject({
    error: { code: 'run-active' },
  });
  await running.kill('SIGKILL');
  const killed = await status();
  expect(killed).toMatchObject({ status: 'interrupted' });
  expect(killed.tasks[2]?.costUsd).toBeGreaterThan(0);
  expect(prompts('1')[1]).toContain('The person in charge says: To the nearest cent');
  expect(prompts('2')[1]).toMatch(
    /The check "npm test" exited with status 1[^]*a quote has the discount[^]*GET \/quote\S* 400/,
  );
  expect(prompts('3')[0]).toMatch(/A small Compose project[^]*Orders of ten or more now cost 10% less/);

  const rejected = await shop.ktrdr(['orchestrator', 'resume', '--json'], {
    env: { ...env, ANTHROPIC_API_KEY: 'sk-ant-wrong' },
  });
  expect(rejected.json).toMatchObject({ error: { code: 'credential-rejected' } });

  // One more than the gateway's own retries.
  let limited = 4;
  api.script = (request) =>
    limited-- > 0 ? { status: 429, headers: { 'retry-after': '0.2' } } : work(request);
  const finished = await shop.ktrdrOk(['orchestrator', 'resume', '--json'], { env });
  const run = finished.json as RunSummary;
  expect(finished.stderr).toContain("the model's API is busy");
  expect(run).toMatchObject({
    status: 'completed',
    branch: 'feature/bulk-orders',
    e2e: { status: 'completed', commit: null },
  });
  expect(run.tasks.map(({ attempts }) => attempts)).toEqual([2, 2, 1]);
  expect(run.costUsd).toBeGreaterThan(0);
  expect(api.requests.every(({ model }) => model.includes('sonnet-4-5'))).toBe(true);

  expect((await shop.git('log', '--reverse', '--format=%H %s', `main..${run.branch}`)).split('\n')).toEqual(
    run.tasks.map(({ id, title, commit }) => `${commit} Task ${id}: ${title}`),
  );
  expect(await shop.git('show', `${run.tasks[1]?.commit}:src/routes.js`)).toContain('Number(asked.quantity)');
  expect(await shop.git('rev-parse', 'main')).toBe(main);
  expect(await shop.at(run.path).git('status', '--porcelain')).toBe('');
  expect(await shop.docker('ps', '--format={{.Names}}', `--filter=name=${run.sandboxId}`)).toMatch(
    /^(\S+(-(api|worker|db)-1|_ktrdr-router)\n?){4}$/,
  );
  expect(readFileSync(run.report, 'utf8')).toContain(
    `| completed | ${run.tasks[1]?.commit?.slice(0, 7)} | gate, 1 check | 2 |`,
  );
  expect(readdirSync(run.transcripts)).toEqual(
    expect.arrayContaining(['2-attempt-2.prompt.md', '2-attempt-2.log']),
  );
  expect(JSON.parse(world.read('home/event.json')).event).toBe('completed');
}, 900_000);
