import { describe, expect, test } from 'vitest';
import { chooseKind, KINDS } from '../../../src/agent/kinds/kinds.ts';
import { parseVerdict } from '../../../src/agent/relay/verdict.ts';
import type { AgentKindName } from '../../../src/project/agent-kinds.ts';

function hear(name: AgentKindName, ...lines: (object | string)[]) {
  const events: object[] = [];
  const listener = KINDS[name].listen((event) => events.push(event));
  for (const line of lines) listener.stdout(typeof line === 'string' ? line : JSON.stringify(line));
  return {
    events,
    hasAnswered: listener.hasAnswered,
    ...listener.report({ status: 0, stdout: '', stderr: '' }),
  };
}

describe('Claude Code', () => {
  const SUCCESS = { type: 'result', subtype: 'success', is_error: false, result: 'Done' };
  const message = (block: object) => ({ type: 'assistant', message: { content: [block] } });
  const running = (...types: string[]) => ({
    type: 'system',
    subtype: 'background_tasks_changed',
    tasks: types.map((task_type) => ({ task_type })),
  });

  test.each([
    [{}, 'success'],
    [{ is_error: true }, 'error'],
    [{ subtype: 'error_max_turns' }, 'max-turns'],
    [{ subtype: 'something_new' }, 'error'],
  ])('a result with %j is %s', (fields, outcome) => {
    const heard = hear('claude', { ...SUCCESS, structured_output: 1, ...fields });
    expect([heard.outcome, heard.text, heard.structured]).toEqual([
      outcome,
      'Done',
      outcome === 'success' ? 1 : undefined,
    ]);
  });

  test('damaged and unknown lines are passed over', () => {
    const damaged = ['{"type":"assis', '', 'null', '[]', 'Warning', { type: 'assistant' }, { type: 'novel' }];
    expect(hear('claude', ...damaged, { ...SUCCESS, num_turns: 'many' }).outcome).toBe('success');
  });

  test('the last result counts, unless work follows it or it answers our interrupt', () => {
    expect(hear('claude', SUCCESS, message({ text: 'One more thing' })).outcome).toBe('error');
    expect(hear('claude', SUCCESS, { ...SUCCESS, result: 'Now done' }).text).toBe('Now done');
    expect(hear('claude', SUCCESS, { type: 'result', subtype: 'error_during_execution' }).outcome).toBe(
      'success',
    );
  });

  test('a result is interim while subagents work, but not while a server runs', () => {
    expect(hear('claude', running('local_agent'), SUCCESS)).toMatchObject({
      hasAnswered: false,
      outcome: 'error',
    });
    expect(
      hear('claude', running('local_agent'), SUCCESS, running(), { type: 'system', subtype: 'init' })
        .hasAnswered,
    ).toBe(false);
    expect(hear('claude', running('local_bash'), SUCCESS)).toMatchObject({
      hasAnswered: true,
      outcome: 'success',
    });
  });

  test('tool calls become one-line events', () => {
    const { events } = hear(
      'claude',
      message({ name: 'Bash', input: { description: 'List', command: 'ls\n  pwd' } }),
    );
    expect(events).toEqual([{ type: 'agent-tool', tool: 'Bash', detail: 'ls pwd' }]);
  });
});

test.each([
  ['codex', { type: 'turn.failed', error: { message: 'Broke' } }],
  ['gemini', { type: 'result', status: 'error', error: { message: 'Broke' } }],
  ['opencode', { type: 'error', error: { data: { message: 'Broke' } } }],
] as const)("an error of %s's is one even with exit status 0", (name, event) => {
  expect(hear(name, event)).toMatchObject({ outcome: 'error', text: 'Broke' });
});

test('--agent overrides the settings', () => {
  expect(
    [
      chooseKind({}),
      chooseKind({ kind: 'codex' }),
      chooseKind({ command: ['x'] }),
      chooseKind({ command: ['x'] }, 'gemini'),
    ].map(({ id }) => id),
  ).toEqual(['claude-code', 'codex', 'command', 'gemini-cli']);
});

test("a verdict's text stays text, and a malformed verdict is refused", () => {
  expect(parseVerdict(['completed', '- Added --tax', 'too'])).toMatchObject({
    status: 'completed',
    text: '- Added --tax too',
  });
  expect(parseVerdict(['question', 'Which?', '--option', '-1', '--option=2', '--recommend', '2'])).toEqual({
    status: 'question',
    text: 'Which?',
    options: ['-1', '2'],
    recommendation: '2',
  });
  for (const args of [
    [],
    ['completed'],
    ['completed', ' '],
    ['completed', '--help'],
    ['done', 'Yes'],
    ['question', 'Why?', '--choice=a'],
  ])
    expect(() => parseVerdict(args)).toThrow('Usage');
});
