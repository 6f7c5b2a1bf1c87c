import { once } from 'node:events';
import { createServer, type IncomingMessage, type RequestListener, request } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { text } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { modelAccess } from '../../../src/agent/models/access.ts';
import { anthropic } from '../../../src/agent/models/anthropic.ts';
import { gemini } from '../../../src/agent/models/gemini.ts';
import type { ModelApi } from '../../../src/agent/models/model-api.ts';
import { openai } from '../../../src/agent/models/openai.ts';
import { Meter } from '../../../src/agent/relay/meter.ts';
import { ModelGateway } from '../../../src/agent/relay/model-gateway.ts';
import { parseAllowList } from '../../../src/system/egress/allow.ts';
import { testWorld } from '../../support/index.ts';
import { serverSentEvent } from '../../support/messages-api.ts';
import { listen, selfSigned } from '../../support/servers.ts';

const APIS = { anthropic, openai, gemini };
const PATHS = {
  anthropic: '/v1/messages',
  openai: '/v1/responses',
  google: '/v1beta/models/gemini-2.5-flash:generateContent',
};
const MODELS = { anthropic: 'claude-sonnet-4-5', openai: 'gpt-5', google: undefined };

const whole =
  (body: object, status = 200, headers = {}): RequestListener =>
  (_, response) =>
    response.writeHead(status, headers).end(JSON.stringify(body));
const stream =
  (...events: object[]): RequestListener =>
  (_, response) =>
    response
      .writeHead(200, { 'content-type': 'text/event-stream' })
      .end(events.map(serverSentEvent).join(''));

async function gatewayTo(api: ModelApi, respond = whole({}), { env = {}, allow = [] as string[] } = {}) {
  const seen: (Pick<IncomingMessage, 'url' | 'headers'> & { body: string })[] = [];
  const warnings: string[] = [];
  const server = createServer(async (incoming, response) => {
    seen.push({ url: incoming.url, headers: incoming.headers, body: await text(incoming) });
    respond(incoming, response);
  });
  const variables = { [api.baseUrlVariable]: `http://127.0.0.1:${await listen(server)}/base/`, ...env };
  const prices = { mine: { input: 2, output: 10, cacheRead: 1 } };
  const gateway = new ModelGateway({
    allow: parseAllowList(allow),
    prices,
    env: variables,
    warn: (message, hint) => warnings.push(`${message} ${hint}`),
  });
  const port = await listen(gateway.serverFor(modelAccess(api, variables)));
  const open = async (body: object | string = {}, path = PATHS[api.id]) => {
    const headers = {
      'x-api-key': 'stand-in',
      authorization: 'Bearer stand-in',
      'anthropic-beta': 'b',
      host: 'other.test',
    };
    const sent = typeof body === 'string' ? body : JSON.stringify({ model: MODELS[api.id], ...body });
    const [answer] = await once(
      request({ host: '127.0.0.1', port, path, method: 'POST', headers }).end(sent),
      'response',
    );
    return answer as IncomingMessage;
  };
  const post = async (...args: Parameters<typeof open>) => {
    const answer = await open(...args);
    const body = await text(answer);
    await gateway.drain();
    return { status: answer.statusCode, body };
  };
  return { gateway, server, seen, warnings, open, post };
}

describe('the credential', () => {
  test.each([
    ['anthropic', { ANTHROPIC_API_KEY: 'key\n' }, { 'x-api-key': 'key', 'anthropic-beta': 'b' }],
    [
      'anthropic',
      { CLAUDE_CODE_OAUTH_TOKEN: 'token', ANTHROPIC_API_KEY: '' },
      { authorization: 'Bearer token' },
    ],
    [
      'anthropic',
      { ANTHROPIC_CUSTOM_HEADERS: 'X-Team: a: b\r\nX-Key:c' },
      { 'x-team': 'a: b', 'x-key': 'c' },
    ],
    [
      'openai',
      { OPENAI_API_KEY: 'key', OPENAI_ORG_ID: 'org' },
      { authorization: 'Bearer key', 'openai-organization': 'org' },
    ],
    ['gemini', { GEMINI_API_KEY: 'key' }, { 'x-goog-api-key': 'key' }],
  ] as const)('for %s, %j replaces what the container sent', async (name, env, headers) => {
    const { seen, post } = await gatewayTo(APIS[name], undefined, { env });
    expect((await post()).status).toBe(200);
    expect(seen[0]?.headers).toMatchObject({ ...headers, host: expect.stringMatching(/^127\.0\.0\.1:/) });
    expect(JSON.stringify(seen)).not.toContain('stand-in');
  });

  test('is not quoted back to the agent', async () => {
    const quoting = whole({ error: { message: 'Bad key: the-real-key' } }, 401);
    const { post, gateway } = await gatewayTo(openai, quoting, { env: { OPENAI_API_KEY: 'the-real-key' } });
    expect(JSON.stringify([await post(), gateway.meter.failure])).not.toContain('the-real-key');
  });

  test('bad variables are named, and their values are not shown', () => {
    expect(() => modelAccess(openai, { OPENAI_BASE_URL: 'localhost:1' })).toThrow('OPENAI_BASE_URL is not');
    expect(() => modelAccess(anthropic, { ANTHROPIC_API_KEY: 'sec\nret' })).toThrow(
      /^ANTHROPIC_API_KEY contains a line break/,
    );
    expect(modelAccess(gemini, {}).isConfigured).toBe(false);
  });
});

describe('what is passed on', () => {
  test('only calls to the model, with known parameters, and as they were checked', async () => {
    const { seen, post } = await gatewayTo(anthropic);
    for (const path of [
      '/v1/files',
      '/v1/messages/batches',
      '/v1/messages/../../admin',
      '/v1/messages/%2e%2e/files',
    ])
      expect((await post({}, path)).status).toBe(404);
    expect((await post('{')).status).toBe(400);
    await post('{"tools":[{"type":"web_search_20250305"}],"tools":[]}', '/v1/messages?beta=true&tools=x');
    expect(seen).toMatchObject([{ url: '/base/v1/messages?beta=true', body: '{"tools":[]}' }]);
  });

  const content = (block: object) => ({ messages: [{ content: [block] }] });
  const fetching = (...allowed_domains: string[]) => ({
    tools: [{ type: 'web_fetch_20250910', allowed_domains }],
  });
  test.each([
    ['anthropic', { tools: [{ type: 'web_search_20250305', allowed_domains: ['a.test'] }] }, ['*']],
    ['anthropic', { tools: [{ type: 'novel_20270101' }] }, ['*']],
    ['anthropic', content({ type: 'tool_addition', tool: { type: 'web_fetch_20250910' } }), ['*']],
    ['anthropic', fetching(), ['*']],
    ['anthropic', fetching('b.test'), ['b.test', '*.b.test']],
    ['anthropic', { mcp_servers: [{ url: 'https://a.test/mcp' }] }, ['a.test']],
    ['anthropic', content({ content: [{ source: { type: 'url', url: 'https://a.test/x' } }] }), ['a.test']],
    ['anthropic', content({ source: { type: 'url', url: 'https://b.test\\@a.test/' } }), ['*']],
    ['anthropic', content({ source: { type: 'file', file_id: 'f' } }), ['*']],
    ['openai', { tools: [{ type: 'web_search' }] }, ['*']],
    ['openai', { input: [{ tools: [{ type: 'namespace', tools: [{ type: 'code_interpreter' }] }] }] }, ['*']],
    ['openai', { tools: [{ type: 'mcp', server_url: 'https://a.test/' }] }, ['a.test']],
    ['openai', { tools: [{ type: 'mcp', connector_id: 'mail' }] }, ['*']],
    ['openai', { tools: [{ type: 'shell', environment: { type: 'container_auto' } }] }, ['*']],
    ['openai', content({ image_url: { url: 'https://a.test/x' } }), ['a.test']],
    ['openai', content({ file: { file_id: 'f' } }), ['*']],
    ['openai', { model: 'gpt-4o-search-preview' }, ['*']],
    ['openai', { web_search_options: {} }, ['*']],
    ['gemini', { tools: [{ googleSearch: {} }] }, ['*']],
    ['gemini', { tools: { url_context: {} } }, ['*']],
    ['gemini', { contents: [{ parts: [{ file_data: { file_uri: 'https://a.test/x' } }] }] }, ['a.test']],
  ] as const)('for %s, %j only with agent.allow: %j', async (name, body, allow) => {
    const closed = await gatewayTo(APIS[name], undefined, { allow: ['b.test'] });
    expect(await closed.post(body)).toMatchObject({
      status: 400,
      body: expect.stringContaining('was refused'),
    });
    expect([closed.seen, closed.warnings]).toEqual([[], [expect.stringContaining(`["${allow.at(-1)}"]`)]]);
    expect((await (await gatewayTo(APIS[name], undefined, { allow: [...allow] })).post(body)).status).toBe(
      200,
    );
  });

  const lookalike = { file_id: 'f', fileUri: 'u', tools: [{ type: 'web_search_1' }] };
  test.each([
    [
      'anthropic',
      {
        tools: [{ name: 'a', input_schema: lookalike }, { type: 'bash_20250124' }],
        ...content({ input: lookalike }),
      },
    ],
    [
      'openai',
      { tools: [{ type: 'function', parameters: lookalike }], ...content({ image_url: 'data:image/png,' }) },
    ],
    [
      'gemini',
      { tools: [{ functionDeclarations: [lookalike] }], contents: [{ functionCall: { args: lookalike } }] },
    ],
  ] as const)("for %s, the agent's own tools and data", async (name, body) => {
    expect((await (await gatewayTo(APIS[name])).post(body)).status).toBe(200);
  });
});

describe('the meter', () => {
  const cached = { input_tokens: 100, cache_read_input_tokens: 50 };
  const responses = { input_tokens: 150, input_tokens_details: { cached_tokens: 50 }, output_tokens: 10 };
  const chat = { prompt_tokens: 150, prompt_tokens_details: { cached_tokens: 50 }, completion_tokens: 10 };
  const google = {
    promptTokenCount: 150,
    cachedContentTokenCount: 50,
    candidatesTokenCount: 4,
    thoughtsTokenCount: 6,
  };
  test.each([
    ['anthropic', whole({ usage: { ...cached, output_tokens: 10 } })],
    [
      'anthropic',
      stream({ message: { usage: { ...cached, output_tokens: 1 } } }, { usage: { output_tokens: 10 } }),
    ],
    ['openai', whole({ usage: responses })],
    ['openai', stream({ response: { usage: null } }, { response: { usage: responses } })],
    ['openai', stream({ choices: [], usage: chat })],
    ['gemini', whole([{ usageMetadata: { promptTokenCount: 150 } }, { usageMetadata: google }])],
    ['gemini', stream({ usageMetadata: { promptTokenCount: 150 } }, { usageMetadata: google })],
  ] as const)('counts a response of %s (%#)', async (name, respond) => {
    const { gateway, post } = await gatewayTo(APIS[name], respond);
    await post({ model: 'mine' }, PATHS[APIS[name].id].replace('gemini-2.5-flash', 'mine'));
    expect(gateway.meter.spent).toEqual({
      tokens: { input: 100, cacheRead: 50, cacheWrite: 0, output: 10 },
      costUsd: 0.00035,
    });
  });

  const said = 'x'.repeat(400);
  const candidates = [{ content: { role: 'model', parts: [{ text: said }] } }];
  test.each([
    ['openai', stream({ choices: [{ delta: { content: said } }] })],
    [
      'openai',
      stream({ choices: [{ delta: { content: said } }], usage: { prompt_tokens: 0, completion_tokens: 0 } }),
    ],
    ['anthropic', stream({ delta: { text: said } }, { usage: { input_tokens: 0, output_tokens: 0 } })],
    ['gemini', stream({ candidates })],
    ['gemini', stream({ candidates, usageMetadata: { promptTokenCount: 150 } })],
  ] as const)('estimates a response of %s whose counts are missing or zero (%#)', async (name, respond) => {
    const { gateway, post } = await gatewayTo(APIS[name], respond);
    await post();
    expect(gateway.meter.spent).toMatchObject({ tokens: { output: 100 }, estimated: true });
    expect(gateway.meter.spent.tokens?.input).toBeGreaterThan(0);
  });

  test('a streamed chat completion is asked for its usage', async () => {
    const { seen, post } = await gatewayTo(openai);
    await post({ stream: true }, '/v1/chat/completions');
    expect(seen).toMatchObject([
      { url: '/base/chat/completions', body: expect.stringContaining('"include_usage":true') },
    ]);
  });

  test('the one-hour cache costs more', async () => {
    const costOf = async (ephemeral_1h_input_tokens: number) => {
      const usage = {
        input_tokens: 0,
        output_tokens: 0,
        cache_creation_input_tokens: 1e5,
        cache_creation: { ephemeral_1h_input_tokens },
      };
      const { gateway, post } = await gatewayTo(anthropic, whole({ usage }));
      await post({ model: 'claude-opus-5-6' });
      return gateway.meter.spent.costUsd;
    };
    expect([await costOf(0), await costOf(1e5)]).toEqual([0.5, 0.8]);
  });

  test("a stopped agent's output is counted as far as it came", async () => {
    const events = [
      { message: { usage: { input_tokens: 7, output_tokens: 3 } } },
      { delta: { type: 'text_delta', text: 'x'.repeat(60_000) } },
    ];
    const { gateway, open } = await gatewayTo(anthropic, (_, response) => {
      response
        .writeHead(200, { 'content-type': 'text/event-stream' })
        .write(`${events.map(serverSentEvent).join('')}END`);
    });
    for await (const chunk of await open()) if (String(chunk).endsWith('END')) break;
    await gateway.drain();
    expect(gateway.meter).toMatchObject({
      spent: { tokens: { input: 7, output: 15_000 }, estimated: true },
      failure: undefined,
    });
  });

  test.each([
    [{ budgetUsd: 0.000_5 }, 'mine', 2, 'budget'],
    [{ tokenBudget: 160 }, 'unknown', 1, 'budget'],
    [{ maxTurns: 3 }, 'unknown', 3, 'max-turns'],
    [{ budgetUsd: 100 }, 'unknown', 0, 'price-unknown'],
  ])('under %j, %s gets %d calls, and then %s', async (limits, model, calls, outcome) => {
    const { gateway, seen, post } = await gatewayTo(openai, whole({ usage: responses }));
    gateway.meter = new Meter(limits);
    for (let sent = 0; sent < 5; sent++) await post({ model });
    expect([seen.length, gateway.meter.failure?.outcome, gateway.meter.isBlocked]).toEqual([
      calls,
      outcome,
      true,
    ]);
  });
});

describe('failures', () => {
  const error = (status: number, fields: object = {}, headers = {}) =>
    whole({ error: fields }, status, headers);
  const reset = {
    'anthropic-ratelimit-unified-status': 'rejected',
    'anthropic-ratelimit-unified-reset': '9999999999',
  };
  test.each([
    ['anthropic', error(401), { outcome: 'credential-rejected' }],
    ['gemini', error(400, { details: [{ reason: 'API_KEY_INVALID' }] }), { outcome: 'credential-rejected' }],
    [
      'anthropic',
      error(429, { details: { error_code: 'enforced_spend_limit_reached' } }),
      { outcome: 'spending-cap' },
    ],
    [
      'anthropic',
      error(400, { message: 'You have reached your specified API usage limits.' }),
      { outcome: 'spending-cap' },
    ],
    ['openai', error(429, { type: 'insufficient_quota' }), { outcome: 'spending-cap' }],
    [
      'gemini',
      error(429, { message: 'Your project has exceeded its monthly spending cap.' }),
      { outcome: 'spending-cap' },
    ],
    [
      'anthropic',
      error(429, {}, { 'retry-after': '600' }),
      { outcome: 'rate-limited', retryAfterMs: 600_000 },
    ],
    ['anthropic', error(429, {}, reset), { outcome: 'rate-limited', retryAfterMs: expect.any(Number) }],
    [
      'openai',
      error(429, { message: 'Please try again in 200.5s.' }),
      { outcome: 'rate-limited', retryAfterMs: 200_500 },
    ],
    [
      'gemini',
      error(429, { details: [{ retryDelay: '300s' }] }),
      { outcome: 'rate-limited', retryAfterMs: 300_000 },
    ],
    ['anthropic', error(529, {}, { 'retry-after': '600' }), { outcome: 'overloaded' }],
    ['openai', stream({ response: { error: { code: 'insufficient_quota' } } }), { outcome: 'spending-cap' }],
  ] as const)('%s stops the agent at once (%#)', async (name, respond, failure) => {
    const { gateway, seen, post } = await gatewayTo(APIS[name], respond);
    await post();
    expect([seen.length, gateway.meter.failure, gateway.meter.isBlocked]).toMatchObject([1, failure, true]);
  });

  test.each([
    ['anthropic', stream({ type: 'error', error: { type: 'overloaded_error' } }), 'overloaded'],
    ['openai', stream({ type: 'error', code: 'rate_limit_exceeded' }), 'rate-limited'],
    ['gemini', stream({ error: { code: 503 } }), 'overloaded'],
    ['anthropic', error(400, { message: 'prompt is too long' }), undefined],
  ] as const)('%s leaves it to try again (%#)', async (name, respond, outcome) => {
    const { gateway, post } = await gatewayTo(APIS[name], respond);
    await post();
    expect([gateway.meter.failure?.outcome, gateway.meter.isBlocked]).toEqual([outcome, false]);
  });

  test('a short rate limit is waited out, unseen by the agent', async () => {
    const replies = [error(429, {}, { 'retry-after-ms': '5' }), whole({})];
    const { gateway, post } = await gatewayTo(openai, (...args) => replies.shift()?.(...args));
    expect([(await post()).status, gateway.meter.failure]).toEqual([200, undefined]);
  });

  test('an address that has never answered is wrong, and one that has is down', async () => {
    const outcomes = [0, 1].map(async (calls) => {
      const { gateway, server, post } = await gatewayTo(anthropic);
      if (calls) await post();
      server.close().closeAllConnections();
      expect(await post()).toMatchObject({ status: 502, body: expect.stringContaining('ECONNREFUSED') });
      return gateway.meter.failure?.outcome;
    });
    expect(await Promise.all(outcomes)).toEqual(['api-unreachable', 'overloaded']);
  });

  test('a certificate error is named', async () => {
    const { key, cert } = await selfSigned(testWorld(), 'api.invalid');
    const env = {
      ANTHROPIC_BASE_URL: `https://127.0.0.1:${await listen(createSecureServer({ key, cert }))}`,
    };
    const { gateway, post } = await gatewayTo(anthropic, undefined, { env });
    await post();
    expect(gateway.meter.failure).toMatchObject({
      outcome: 'certificate-error',
      hint: expect.stringContaining('NODE_EXTRA_CA_CERTS'),
    });
  });
});
