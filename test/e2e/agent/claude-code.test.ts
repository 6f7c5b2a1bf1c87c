// The real Claude Code, against a scripted API.
import { createServer } from 'node:https';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { CodingAgentContainer } from '../../../src/agent/coding-agent.ts';
import { findSandbox } from '../../../src/sandbox/find.ts';
import { agentImage } from '../../support/agent-images.ts';
import { httpText, type Project, type SandboxFolder, sharedWorld } from '../../support/index.ts';
import {
  bash,
  DUMMY_API_KEY,
  inTurn,
  startMessagesApi,
  structured,
  USAGE,
  verdict,
} from '../../support/messages-api.ts';
import { listen, selfSigned } from '../../support/servers.ts';

const world = sharedWorld();
const api = await startMessagesApi();
let project: Project;
let shop: SandboxFolder;

beforeAll(async () => {
  project = await world.shop({
    'ktrdr.yaml': { shell: 'api', agent: { image: await agentImage(world) } },
  });
  shop = await project.createSandbox('feature', '--up');
});
afterAll(() => api.close());

describe('ktrdr agent run', () => {
  test('the agent edits the shop, sees its own stack serve the change, and commits', async () => {
    api.script = inTurn(
      { tool: 'Read', input: { file_path: '/workspace/src/routes.js' } },
      {
        tool: 'Edit',
        input: { file_path: '/workspace/src/routes.js', old_string: 'Welcome to', new_string: 'Hello from' },
      },
      bash('until curl -s "$KTRDR_API_URL" | grep Hello; do sleep 0.2; done'),
      bash(
        'git commit -qam "Change the greeting" && env && cat /proc/*/environ /proc/*/cmdline /ktrdr/seeds/*/config; true',
      ),
      { text: 'The greeting is changed.' },
    );
    const { json, stderr } = await shop.ktrdrOk(['agent', 'run', 'Change the greeting', '--json'], {
      env: api.env,
    });

    const last = api.requests.at(-1);
    expect(last?.prompt).toContain('Change the greeting');
    expect(last?.toolResults[2]).toContain('Hello from the shop');
    expect(last?.toolResults[3]).toContain('ANTHROPIC_API_KEY=');
    expect(last?.toolResults[3]).not.toContain(DUMMY_API_KEY);
    expect(await httpText(shop.url('api'))).toContain('Hello from the shop');
    expect(await shop.git('log', '-1', '--format=%s, by %an')).toBe('Change the greeting, by Test');
    expect(await shop.git('status', '--porcelain')).toBe('');
    expect(stderr).toContain('→ Edit /workspace/src/routes.js');
    expect(json).toMatchObject({
      outcome: 'success',
      text: 'The greeting is changed.',
      costUsd: expect.any(Number),
      tokens: { input: 5 * USAGE.input, output: 5 * USAGE.output },
      commit: await shop.git('rev-parse', 'HEAD'),
    });
  });

  test('a subscription token is added on the way too', async () => {
    api.script = inTurn({ text: 'Signed in.' });
    const env = { ...api.env, ANTHROPIC_API_KEY: undefined, CLAUDE_CODE_OAUTH_TOKEN: DUMMY_API_KEY };
    expect((await shop.ktrdrOk(['agent', 'run', '-'], { env, input: 'Hello' })).stdout).toBe('Signed in.\n');
    expect(api.requests.at(-1)?.headers).toMatchObject({
      authorization: `Bearer ${DUMMY_API_KEY}`,
      'anthropic-beta': expect.stringContaining('oauth'),
    });
  });

  test('a subagent in the background finishes its work, and a failure or a question sets the exit status', async () => {
    const delegate = { description: 'Help', prompt: 'SUBTASK', run_in_background: true };
    const lead = inTurn(
      { tool: 'Agent', input: delegate },
      { text: 'Waiting.' },
      verdict('question', 'Is it enough?'),
    );
    const helper = inTurn(bash('sleep 5; echo late >late.txt'));
    api.script = (request) => (request.prompt.includes('SUBTASK') ? helper : lead)(request);
    const asked = await shop.ktrdr(['agent', 'run', 'Delegate'], { env: api.env });
    expect([asked.status, shop.read('late.txt')], asked.stderr).toEqual([4, 'late\n']);

    api.script = inTurn(verdict('failed', '- No luck'));
    const failed = await shop.ktrdr(['agent', 'run', 'Try', '--json'], { env: api.env });
    expect([failed.status, failed.json]).toMatchObject([2, { error: { message: '- No luck' } }]);
  });

  test("WebFetch reaches an allowed host with the user's certificates, and there is no WebSearch", async ({
    skip,
    onTestFinished,
  }) => {
    skip(process.platform !== 'linux', 'only Linux has 127.0.0.2');
    const { path, ...identity } = await selfSigned(world, 'docs.invalid');
    const host = `127.0.0.2:${await listen(
      createServer(identity, (_, response) => response.end('The manual')),
      '127.0.0.2',
    )}`;
    const settings = project.read('ktrdr.yaml');
    onTestFinished(() => project.write({ 'ktrdr.yaml': settings }));
    project.write({
      'ktrdr.yaml': { shell: 'api', agent: { image: await agentImage(world), allow: [host] } },
    });

    const lead = inTurn(
      { tool: 'WebFetch', input: { url: `https://${host}/`, prompt: 'Quote it' } },
      bash(`curl -sS https://${host}/`),
    );
    api.script = (request) =>
      request.prompt.includes('Read the docs') ? lead(request) : { text: request.prompt };
    const { stderr } = await shop.ktrdrOk(['agent', 'run', 'Read the docs'], {
      env: { ...api.env, SSL_CERT_FILE: path },
    });
    const last = api.requests.at(-1);
    expect(last?.toolResults).toEqual([expect.stringContaining('The manual'), 'The manual']);
    expect(JSON.stringify(last?.body.messages)).not.toContain('WebSearch');
    expect(stderr).not.toContain('was refused');
  });

  test('a missing credential is reported, and a rejected one is not tried for long', async () => {
    const missing = await shop.ktrdr(['agent', 'run', 'Hello', '--json']);
    expect([missing.status, missing.json]).toMatchObject([1, { error: { code: 'credential-missing' } }]);

    const before = api.requests.length;
    const env = { ...api.env, ANTHROPIC_API_KEY: 'sk-ant-wrong' };
    const rejected = await shop.ktrdr(['agent', 'run', 'Hello', '--json'], { env });
    expect([rejected.status, rejected.json]).toMatchObject([1, { error: { code: 'credential-rejected' } }]);
    expect(rejected.stdout + rejected.stderr).not.toContain('sk-ant-wrong');
    expect(api.requests.length - before).toBeLessThan(6);
  });
});

test('on a terminal, Claude Code is ready with no questions, and asks for no outside host', async () => {
  api.script = inTurn({ text: 'Greetings.' });
  const claude = shop.terminal(['agent', 'exec', '--', 'claude', 'Hello'], { env: api.env });
  await claude.waitFor('Greetings.');
  claude.type('/exit');
  await claude.waitFor('/exit');
  claude.type('\r');
  const { status, stdout } = await claude.result;
  expect([status, stdout.includes('was refused')]).toEqual([0, false]);
});

describe('CodingAgentContainer.run', () => {
  let agent: CodingAgentContainer;

  beforeAll(async () => {
    world.enter();
    for (const [name, value] of Object.entries(api.env)) vi.stubEnv(name, value);
    agent = await CodingAgentContainer.start(await findSandbox({ cwd: shop.path }), { requireAgent: true });
    return () => agent.stop();
  });

  test("the key is nowhere in the container's definition", async () => {
    const definition = await world.docker('inspect', `ktrdr-coding-agent-${shop.id}`);
    expect(definition).toContain('ANTHROPIC_API_KEY=');
    expect(definition).not.toContain(DUMMY_API_KEY);
  });

  test('a schema gives a structured answer, from the model asked for, with a transcript', async () => {
    api.script = inTurn(structured({ status: 'completed' }));
    const schema = { type: 'object', properties: { status: { type: 'string' } } };
    const transcriptPath = `${world.path}/runs/1.jsonl`;
    const result = await agent.run('Report', { schema, model: 'claude-sonnet-4-5', transcriptPath });
    expect(result).toMatchObject({ outcome: 'success', structured: { status: 'completed' } });
    expect(api.requests.at(-1)).toMatchObject({ model: expect.stringContaining('sonnet'), turn: 0 });
    expect(world.read('runs/1.jsonl')).toContain('"type":"result"');
  });

  test.each([
    [{ maxTurns: 1 }, 'max-turns'],
    [{ budgetUsd: 0.000_001 }, 'budget'],
  ])('%j ends it with %s', async (limit, outcome) => {
    api.script = () => bash('true');
    expect(await agent.run('Go on for ever', limit)).toMatchObject({ outcome, costUsd: expect.any(Number) });
  });

  test('a run that is cut short still reports its cost', async () => {
    const stop = new AbortController();
    api.script = ({ turn }) => {
      if (turn === 0) return bash('true');
      stop.abort();
      return 'hang';
    };
    const result = await agent.run('Work', { signal: stop.signal });
    expect(result).toMatchObject({ outcome: 'interrupted', tokens: USAGE });
    expect(result.costUsd).toBeGreaterThan(0);
  });

  test('a rate limit and an overload are told apart', async () => {
    api.script = () => ({ status: 429, headers: { 'retry-after': '600' } });
    expect(await agent.run('Work')).toMatchObject({ outcome: 'rate-limited', retryAfterMs: 600_000 });
    api.script = () => ({ status: 529, headers: { 'retry-after': '600' } });
    expect(await agent.run('Work')).toMatchObject({ outcome: 'overloaded' });
  });
});
