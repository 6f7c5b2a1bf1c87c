import { describe, expect, test } from 'vitest';
import { renderReport } from '../../../src/orchestrator/record/report.ts';
import { type Attempt, type Run } from '../../../src/orchestrator/record/run.ts';
import { promptFor } from '../../../src/orchestrator/steps/prompts.ts';
import { attempt, currentTask, failed, PLAN, runWith } from './fixtures.ts';

const verification = { tree: 'b', services: ['web'], checks: ['npm test'] };
const passed = [
  failed('a'),
  attempt('passed', { summary: 'Added the table.', commit: 'c'.repeat(40), verification }),
];

describe('prompts', () => {
  function prompt(
    run: Run,
    role: Attempt['role'] = 'task',
    adapter: 'claude-code' | 'command' = 'claude-code',
  ) {
    const task = currentTask(run);
    const plan = { ...PLAN, documents: [{ name: 'D.md', path: '/shop/D.md', text: 'Prices are cents.' }] };
    return promptFor({
      plan,
      run,
      task,
      role,
      isContinued: task.start !== undefined,
      agent: { adapter, variables: { API_PORT: '3001' } },
    });
  }

  test('hold the goal, the task, the design, earlier work, the stack and the checks', () => {
    const text = prompt(runWith(passed, []));
    for (const part of [
      'Sell tea.',
      'Task 2: Two\n\nDo two.',
      'Prices are cents.',
      'Added the table.',
      'API_PORT=3001',
      'npm test',
    ]) {
      expect(text).toContain(part);
    }
    expect(text).not.toMatch(/Do one\.|Buy tea\.|last attempt/);
  });

  test('a retry holds the last failure and all that a person said', () => {
    const asked = attempt('asked', { question: { text: 'How many?', options: [] }, answer: 'Ten' });
    const text = prompt(runWith([failed('a'), asked, failed('b'), attempt('cut-short')]));
    expect(text).toMatch(/How many\?\n.*Ten[^]*output of b/);
    expect(text).not.toContain('output of a');
  });

  test("a second fix still has the tester's report", () => {
    const run = runWith(passed, passed, [
      failed('test', { role: 'scenario' }),
      failed('fix', { role: 'fix' }),
    ]);
    expect(prompt(run, 'fix')).toMatch(/Buy tea\.[^]*output of test[^]*output of fix/);
  });

  test('a program is asked for an exit status', () => {
    expect(prompt(runWith([]), 'task', 'command')).toContain('Exit with status 0 only');
  });
});

describe('the report', () => {
  test("has each task's commit, checks, attempts, time and cost", () => {
    const report = renderReport(runWith(passed, []));
    expect(report).toContain('| Task 1: One | completed | ccccccc | gate, 1 check | 2 | 2s | $0.50 |');
    expect(report).toContain('- `npm test`');
    expect(report).toContain('The E2E scenario **has not passed**');
  });

  test('says when only the gate was verified', () => {
    expect(
      renderReport(runWith([attempt('passed', { verification: { ...verification, checks: [] } })], [])),
    ).toContain('Only the gate was verified');
  });

  test('folds failures away, with their output fenced, masked and free of local paths', () => {
    const output = '```\n</details> /shop--orchestrator-1/src/a.js sk_live';
    const failure = { kind: 'check', headline: 'It printed sk_live', output } as const;
    const run = runWith([attempt('failed', { failure }), ...passed], []);
    const report = renderReport(run, undefined, (text) => text.replaceAll('sk_live', 'KEY'));
    expect(report).toMatch(/What changed[^]*What was checked[^]*<summary>2 failed attempts/);
    expect(report).toContain('It printed KEY\n\n````text\n```\n</details> src/a.js KEY\n````');
  });

  test("opens with the assumptions, and keeps them apart from a person's answers", () => {
    const asked = (text: string, answer: string, assumed?: boolean) =>
      attempt('asked', { question: { text, options: [] }, answer, assumed });
    const report = renderReport(runWith([asked('Round?', 'Down', true), asked('Tax?', 'No'), ...passed], []));
    expect(report).toContain('## Assumptions\n\n- Task 1: Round? **Assumed:** Down\n\n## What changed');
    expect(report).toContain('## Decisions by a person\n\n- Task 1: Tax? → No\n\n');
  });

  test("keeps an agent's words as text", () => {
    const report = renderReport(runWith([attempt('passed', { summary: '![x](u) <img>\n# @team |' })], []));
    expect(report).toContain('> !\\[x\\](u) \\<img\\>\n> \\# @\u200Bteam \\|');
  });
});
