import { expect, test } from 'vitest';
import { claudeCodeAdapter } from '../../../src/agent/kinds/claude-code/adapter.ts';

const SUCCESS = { type: 'result', subtype: 'success', is_error: false, result: 'Done', total_cost_usd: 0.25 };

function hear(...lines: (object | string)[]) {
  const events: object[] = [];
  const listener = claudeCodeAdapter('').listen((event) => events.push(event));
  for (const line of lines) listener.stdout(typeof line === 'string' ? line : JSON.stringify(line));
  return { events, state: listener.state, ...listener.report({ status: 0, stdout: '', stderr: '' }) };
}

const message = (id: string, block: object, extra = {}) => ({
  type: 'assistant',
  message: {
    id,
    content: [block],
    usage: { input_tokens: 10, output_tokens: 2, cache_read_input_tokens: 5 },
  },
  ...extra,
});

test('a result gives the text, the structured answer and the cost', () => {
  const heard = hear({ ...SUCCESS, structured_output: { status: 'completed' } });
  expect(heard).toMatchObject({
    outcome: 'success',
    text: 'Done',
    structured: { status: 'completed' },
    costUsd: 0.25,
  });
});

test.each([
  [{ is_error: true }, 'error'],
  [{ is_error: true, api_error_status: 400 }, 'error'],
  [{ is_error: true, api_error_status: 401 }, 'credential-rejected'],
  [{ is_error: true, api_error_status: 403 }, 'credential-rejected'],
  [{ is_error: true, api_error_status: 429 }, 'rate-limited'],
  [{ is_error: true, api_error_status: 529 }, 'overloaded'],
  [{ subtype: 'error_max_turns' }, 'max-turns'],
  [{ subtype: 'error_max_budget_usd' }, 'budget'],
  [{ subtype: 'something_new' }, 'error'],
])('a result with %j is %s, and has no structured answer', (fields, outcome) => {
  const heard = hear({ ...SUCCESS, structured_output: { status: 'completed' }, ...fields });
  expect(heard).toMatchObject({ outcome, structured: undefined, costUsd: 0.25 });
});

test('damaged and unknown lines are passed over', () => {
  const damaged = ['{"type":"assis', '', 'null', '[]', 'Warning', { type: 'assistant' }, { type: 'novel' }];
  expect(hear(...damaged, { ...SUCCESS, num_turns: 'many' }).outcome).toBe('success');
});

test('exit status 0 with no result is an error, with the tokens so far', () => {
  const heard = hear(
    message('a', { text: 'Hm' }),
    message('a', { name: 'Bash' }),
    message('b', { text: 'So' }),
  );
  expect(heard).toMatchObject({
    outcome: 'error',
    costUsd: undefined,
    tokens: { input: 20, output: 4, cacheRead: 10 },
  });
});

test('work after a result makes that result stale', () => {
  expect(hear(SUCCESS, message('a', { text: 'One more thing' }))).toMatchObject({
    outcome: 'error',
    costUsd: 0.25,
  });
  expect(hear(SUCCESS, message('a', { text: 'More' }), { ...SUCCESS, result: 'Now done' }).text).toBe(
    'Now done',
  );
  expect(hear(SUCCESS, { ...SUCCESS, is_error: true }).outcome).toBe('success');
});

test('tool calls become one-line events', () => {
  const { events } = hear(
    message('a', { name: 'Bash', input: { description: 'List', command: 'ls\n  pwd' } }),
  );
  expect(events).toEqual([{ type: 'agent-tool', tool: 'Bash', detail: 'ls pwd' }]);
});

test('a retry after 401 dooms the run, and one after 429 does not', () => {
  const retry = (error_status: number) => ({ type: 'system', subtype: 'api_retry', error_status });
  expect(hear(retry(401))).toMatchObject({ state: 'failed', outcome: 'credential-rejected' });
  expect(hear(retry(429), SUCCESS).outcome).toBe('success');
});

test('an account with no credit counts as a rejected credential', () => {
  const broke = message('a', { text: 'Credit balance is too low' }, { error: 'billing_error' });
  const heard = hear(broke, { ...SUCCESS, is_error: true, api_error_status: 400 });
  expect(heard).toMatchObject({ outcome: 'credential-rejected', text: 'Credit balance is too low' });
});
