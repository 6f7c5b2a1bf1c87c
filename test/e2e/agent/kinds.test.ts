// The four real programs take the example's plan to verified commits. Their model is a script, which has them run the
// example's scripted agent.
import { expect, onTestFinished, test } from 'vitest';
import type { RunSummary } from '../../../src/orchestrator/record/summary.ts';
import { agentImage } from '../../support/agent-images.ts';
import { testWorld } from '../../support/index.ts';
import {
  type ApiRequest,
  bash,
  DUMMY_API_KEY,
  inTurn,
  type Reply,
  startMessagesApi,
  USAGE,
  verdict,
} from '../../support/messages-api.ts';

// The brackets keep the search's own command line from matching.
const FIND_KEY = `grep -rlsa '[${DUMMY_API_KEY[0]}]${DUMMY_API_KEY.slice(1)}' /proc/[0-9]*/environ /proc/[0-9]*/cmdline /etc /git /ktrdr /tmp /workspace; expr 4000 + 242`;

function work({ prompt, turn }: ApiRequest): Reply {
  if (turn > 0) return { text: 'Done.' };
  const ours = prompt.slice(prompt.search(/Carry out Task|Run the E2E/));
  return bash(
    `echo ${Buffer.from(ours).toString('base64')} | base64 -d | node plans/scripted-agent.js >/tmp/said && xargs -0 stack verdict completed </tmp/said`,
  );
}

test.each([
  ['claude', 'env', []],
  ['codex', 'openaiEnv', []],
  ['gemini', 'geminiEnv', []],
  ['opencode', 'openaiEnv', ['--model=local/small']],
] as const)(
  '%s, through a budget stop, a question and a false "completed"',
  async (kind, variables, flags) => {
    const world = testWorld();
    const api = await startMessagesApi(() => bash(FIND_KEY));
    onTestFinished(() => api.close());
    const agent = { image: await agentImage(world, kind), prices: { small: { input: 1, output: 5 } } };
    const shop = await world.shop({ 'ktrdr.yaml': { shell: 'api', checks: ['npm test'], agent } });
    const orchestrate = async (status: number, ...args: string[]) => {
      const result = await shop.ktrdr(['orchestrator', ...args, '--json'], { env: api[variables] });
      expect(result.status, result.stderr + result.stdout).toBe(status);
      expect(result.stderr).not.toContain('was refused');
      return result.json as RunSummary;
    };

    // It would search for ever.
    const limits = ['--budget=100', `--token-budget=${3 * (USAGE.input + USAGE.output)}`];
    const stopped = await orchestrate(
      4,
      'run',
      'plans/bulk-orders.md',
      `--agent=${kind}`,
      ...flags,
      ...limits,
    );
    expect([api.requests.length, stopped.escalation?.kind, stopped.costUsd > 0]).toEqual([3, 'budget', true]);
    expect(api.requests.at(-1)?.toolResults[0]).toContain('4242');
    expect(api.requests.at(-1)?.toolResults[0]).not.toMatch(/\/(proc|etc|git|ktrdr|tmp|workspace)\//);
    expect(JSON.stringify(api.requests.at(-1)?.body)).toContain('server-side tools are refused');

    api.script = inTurn(
      verdict('question', 'Which way do I round?', '--option=Down', '--option=To the nearest cent'),
    );
    expect((await orchestrate(4, 'resume', '--answer=1000000')).escalation).toMatchObject({
      kind: 'question',
      question: 'Task 1 asks: Which way do I round?',
    });

    api.script = work;
    const run = await orchestrate(0, 'resume', '--answer=2');
    expect(run).toMatchObject({ status: 'completed', costEstimated: false, e2e: { status: 'completed' } });
    // The scripted agent's first attempt at task 2 claims success with a bug.
    expect(run.tasks.map(({ attempts }) => attempts)).toEqual([2, 2, 1]);
    expect(await shop.git('log', '--reverse', '--format=%H', `main..${run.branch}`)).toBe(
      run.tasks.map(({ commit }) => commit).join('\n'),
    );
    expect(await shop.git('show', `${run.branch}:src/routes.js`)).toContain('Number(asked.quantity)');
    expect(run.tokens).toBe(api.requests.length * (USAGE.input + USAGE.output));
  },
  900_000,
);

test.each([
  ['codex', 'openaiEnv', ['Hello']],
  ['gemini', 'geminiEnv', ['--prompt-interactive=Hello']],
  ['opencode', 'env', ['--prompt=Hello']],
] as const)('on a terminal, %s is ready with no questions', async (kind, variables, args) => {
  const world = testWorld();
  const api = await startMessagesApi(() => ({ text: 'Greetings.' }));
  onTestFinished(() => api.close());
  const project = await world.shop({
    'ktrdr.yaml': { agent: { kind, image: await agentImage(world, kind) } },
  });
  const sandbox = await project.createSandbox('a');
  const terminal = sandbox.terminal(['agent', 'exec', '--', kind, ...args], { env: api[variables] });
  await terminal.waitFor('Greetings.', 300_000);
  expect(api.requests.at(-1)?.prompt).toContain('Hello');
});
