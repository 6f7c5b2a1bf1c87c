// The four real programs each take a plan to a verified commit. Their model is a script.
import { expect, onTestFinished, test } from 'vitest';
import type { RunSummary } from '../../../src/orchestrator/record/summary.ts';
import { agentImage } from '../../support/agent-images.ts';
import { basePort, testWorld, type World, webService } from '../../support/index.ts';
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

const PLAN = '# Prices\n\n## Task 1: Round the price\n\nPut it on the page.\n';

function priceProject(world: World, agent: object) {
  return world.project({
    'compose.yaml': { services: { web: webService(basePort()) } },
    'ktrdr.yaml': { checks: ['curl -s "$KTRDR_API_URL" | grep -xE "4049.995|4050"'], agent },
    'index.html': '4049.995',
    'plan.md': PLAN,
  });
}

/** Claims success for a wrong price, until it is told that the check failed. */
function work({ prompt, turn }: ApiRequest): Reply {
  if (turn > 0) return { text: 'Done.' };
  const price = prompt.includes('The last attempt failed') ? 4050 : 4049;
  return bash(`echo ${price} >index.html && stack verdict completed Rounded`);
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
    const project = await priceProject(world, agent);
    const orchestrate = async (status: number, ...args: string[]) => {
      const result = await project.ktrdr(['orchestrator', ...args, '--json'], { env: api[variables] });
      expect(result.status, result.stderr + result.stdout).toBe(status);
      expect(result.stderr).not.toContain('was refused');
      return result.json as RunSummary;
    };

    // It would search for ever.
    const limits = ['--budget=100', `--token-budget=${3 * (USAGE.input + USAGE.output)}`];
    const stopped = await orchestrate(4, 'run', 'plan.md', `--agent=${kind}`, ...flags, ...limits);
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
    expect(run).toMatchObject({ status: 'completed', costEstimated: false, tasks: [{ attempts: 3 }] });
    expect(await project.git('log', '--format=%H', `main..${run.branch}`)).toBe(run.tasks[0]?.commit);
    expect(await project.git('show', `${run.branch}:index.html`)).toBe('4050');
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
  const project = await priceProject(world, { kind, image: await agentImage(world, kind) });
  const sandbox = await project.createSandbox('a');
  const terminal = sandbox.terminal(['agent', 'exec', '--', kind, ...args], { env: api[variables] });
  await terminal.waitFor('Greetings.', 300_000);
  expect(api.requests.at(-1)?.prompt).toContain('Hello');
});
