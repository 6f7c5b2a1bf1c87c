import { describe, expect, test } from 'vitest';
import type { AgentResult } from '../../../src/agent/types.ts';
import { aboutStackChange, withAnswer } from '../../../src/orchestrator/decide/escalations.ts';
import { describeEdits, tasksForPlan } from '../../../src/orchestrator/decide/plan-edits.ts';
import { nextStep } from '../../../src/orchestrator/decide/task.ts';
import { readAnswer } from '../../../src/orchestrator/decide/typed-answer.ts';
import { judge, throttleDelayMs } from '../../../src/orchestrator/decide/verdict.ts';
import { type Answer, type Attempt, escalationOf, type Run } from '../../../src/orchestrator/record/run.ts';
import { attempt, currentTask, failed, PLAN, planOf, runWith, waitingOn } from './fixtures.ts';

const next = (run: Run) => nextStep(run, currentTask(run), 0);
const passed = [attempt('passed')];
const question = { text: 'How many?', options: ['Ten', 'Twenty'] };

function waiting(run: Run): Run {
  const step = next(run);
  if (step.do !== 'escalate') throw new Error(`The next step is ${step.do}`);
  return waitingOn(run, { id: 'e', ...step.ask });
}

describe('a task', () => {
  test.each<[string, Attempt[], object]>([
    ['starts', [], { do: 'attempt', role: 'task' }],
    ['is verified when claimed', [attempt('claimed')], { do: 'verify' }],
    ['is retried', [failed('a'), failed('b')], { do: 'attempt' }],
    [
      'escalates after three',
      [failed('a'), failed('b'), failed('c')],
      { ask: { kind: 'failure', details: 'output of c' } },
    ],
    [
      'escalates when a failure repeats with no change',
      [failed('a'), failed('a')],
      { ask: { kind: 'failure' } },
    ],
    ['is retried when the failure is another', [failed('a', {}, 'agent'), failed('a')], { do: 'attempt' }],
    [
      'loses no attempt to a limit or a kill',
      [failed('a'), attempt('throttled'), attempt('cut-short'), failed('b')],
      { do: 'attempt' },
    ],
    [
      'waits out a limit',
      [attempt('throttled', { retryAt: new Date(5000).toISOString() })],
      { do: 'wait', ms: 5000 },
    ],
    [
      'escalates a question',
      [attempt('asked', { question })],
      { ask: { kind: 'question', recommendation: 'Ten' } },
    ],
  ])('%s', (_, attempts, step) => expect(next(runWith(attempts))).toMatchObject(step));

  test('the budget counts every attempt, and never holds up a verification', () => {
    const attempts = [failed('a'), attempt('throttled'), attempt('cut-short')];
    expect(next({ ...runWith(passed, attempts), options: { budgetUsd: 1 } })).toMatchObject({
      ask: { kind: 'budget' },
    });
    expect(next({ ...runWith(passed, attempts), options: { budgetUsd: 1.01 } }).do).toBe('attempt');
    expect(next({ ...runWith([attempt('claimed')]), options: { budgetUsd: 0.1 } }).do).toBe('verify');
  });

  test('a token budget counts cached tokens too, and is asked for in tokens', () => {
    const tokens = { input: 1000, output: 100, cacheRead: 10, cacheWrite: 1 };
    const under = (tokenBudget: number) =>
      next({ ...runWith([attempt('cut-short', { tokens })]), options: { tokenBudget } });
    expect(under(1112).do).toBe('attempt');
    expect(under(1111)).toMatchObject({
      ask: { question: expect.stringContaining('1111 tokens'), options: [{ answer: '2222' }, {}] },
    });
  });
});

describe('the scenario', () => {
  const broken = failed('a', { role: 'scenario' }, 'reported');
  const crashed = failed('a', { role: 'scenario' }, 'agent');
  const fixed = attempt('passed', { role: 'fix' });
  test.each<[string, Attempt[], object]>([
    ['is tested first', [], { role: 'scenario' }],
    ['is fixed', [broken], { role: 'fix' }],
    ['is tested after a fix', [broken, fixed], { role: 'scenario' }],
    ['is fixed again when a fix fails its checks', [broken, failed('b', { role: 'fix' })], { role: 'fix' }],
    ['is tested after the third fix', [broken, fixed, broken, fixed, broken, fixed], { role: 'scenario' }],
    ['gets no fourth fix', [broken, fixed, broken, fixed, broken, fixed, broken], { do: 'escalate' }],
    ['is not fixed when the tester crashed', [crashed], { role: 'scenario' }],
    ['escalates when testers keep crashing', [crashed, crashed, crashed], { do: 'escalate' }],
  ])('%s', (_, attempts, step) => expect(next(runWith(passed, passed, attempts))).toMatchObject(step));
});

describe('answers', () => {
  const answered = (run: Run, answer: Answer | string) =>
    withAnswer(run, readAnswer(answer, escalationOf(run)));
  const offering = (...options: string[]) =>
    waiting(runWith([attempt('asked', { question: { text: 'Which?', options } })]));
  const asked = waiting(runWith([attempt('asked', { question })]));
  const stuck = waiting(runWith([failed('a'), failed('a')]));

  test.each([
    ['2', 'Twenty'],
    ['ten', 'Ten'],
    ['3', '3'],
    ['As many as fit', 'As many as fit'],
  ])('%s to a question is %s', (text, answer) => {
    const run = answered(asked, text);
    expect(run.tasks[0]?.attempts[0]?.answer).toBe(answer);
    expect(next(run).do).toBe('attempt');
  });

  test.each<[string[], Answer | string, Answer]>([
    [['4', '8', '16'], '2', { text: '2' }],
    [['4 workers', '8 workers'], '2', { text: '2' }],
    [['$5', '$10'], '1', { text: '1' }],
    [['4', '8', '16'], '8', { option: '8' }],
    [['Use IPv4', 'Use IPv6'], '2', { option: 'Use IPv6' }],
    [['Ten', 'Twenty'], { text: '2' }, { text: '2' }],
    [['Ten'], 'abort', { text: 'abort' }],
    [['Ten'], { text: 'stop' }, { text: 'stop' }],
    [['Ten'], 'stop', { giveUp: true }],
    [['stop', 'continue'], '1', { option: 'stop' }],
    [['Stop', 'Continue'], 'stop', { option: 'Stop' }],
    [['Stop', 'Continue'], { giveUp: true }, { giveUp: true }],
    [['id', 'ID'], 'ID', { option: 'ID' }],
    [['approve', 'reject'], 'no', { text: 'no' }],
  ])('among %j, %j is recorded as %j', (options, given, answer) => {
    const { outcome, tasks } = answered(offering(...options), given);
    expect(tasks[0]?.answered).toEqual([
      { kind: 'question', question: 'Task 1 asks: Which?', answer, afterAttempt: 1 },
    ]);
    expect(outcome).toBe('giveUp' in answer ? 'failed' : undefined);
    expect(tasks[0]?.attempts[0]?.answer).toBe('giveUp' in answer ? undefined : Object.values(answer)[0]);
  });

  test('own words never choose an option, and an option must be on offer', () => {
    expect(next(answered(stuck, { text: 'skip' })).do).toBe('attempt');
    expect(() => answered(stuck, { option: 'stop' })).toThrow('not one of the options');
    expect(answered(stuck, '5').outcome).toBe('failed');
  });

  test.each([{}, { giveUp: false }, { text: 1 }, { option: 'retry', giveUp: true }])(
    '%j is no answer',
    (answer) => {
      expect(() => answered(stuck, answer as Answer)).toThrow('is not an answer');
    },
  );

  test.each([
    ['retry', 'attempt'],
    ['Look at db.js', 'attempt'],
    ['Start over', 'discard'],
    ['skip', 'discard'],
    ['accept', 'verify'],
  ])('%s to a failure leads to %s', (text, step) => expect(next(answered(stuck, text)).do).toBe(step));

  test('stop ends a run, asked or not; nothing else is taken unasked', () => {
    expect(answered(stuck, 'stop')).toMatchObject({
      outcome: 'failed',
      tasks: [{ status: 'failed' }, { status: 'pending' }, {}, {}],
    });
    expect(answered(runWith([]), 'stop').outcome).toBe('failed');
    expect(() => answered(runWith([]), 'retry')).toThrow('has asked no question');
    expect(() => answered(asked, ' ')).toThrow('empty');
  });

  test('a new budget must be above what is spent', () => {
    const broke = waiting({ ...runWith([failed('a')]), options: { budgetUsd: 0.2 } });
    expect(answered(broke, '$5').options.budgetUsd).toBe(5);
    expect(answered(broke, '2').options.budgetUsd).toBe(2);
    expect(() => answered(broke, '0.25')).toThrow('above the $0.25');
    for (const text of ['1,50', 'more']) expect(() => answered(broke, text)).toThrow('a decimal point');
  });

  test('only a plain yes approves a change to the stack', () => {
    const run = runWith([attempt('claimed')]);
    const proposedStack = { a: { digest: 'd', shown: 's' } };
    currentTask(run).proposedStack = proposedStack;
    const changed = waitingOn(run, { id: 'e', ...aboutStackChange(currentTask(run), ['+ a: s']) });
    expect(answered(changed, 'yes').approvedStack).toEqual(proposedStack);
    expect(answered(changed, 'reject').approvedStack).toBeUndefined();
    expect(next(answered(changed, 'reject')).do).toBe('attempt');
    for (const answer of ["don't approve", { text: 'approve' }])
      expect(() => answered(changed, answer)).toThrow('not one of the options');
  });
});

describe('verdicts', () => {
  const result = (fields: Partial<AgentResult>): AgentResult => ({
    outcome: 'success',
    text: 'STATUS: completed',
    durationMs: 1,
    ...fields,
  });
  const completed = { status: 'completed', text: 'Done' } as const;

  test('no verdict is never completed', () => expect(judge(result({}), 'codex').outcome).toBe('failed'));

  test.each([
    ['success', 'claimed'],
    ['error', 'failed'],
    ['max-turns', 'failed'],
    ['timeout', 'failed'],
    ['silence', 'failed'],
    ['overloaded', 'throttled'],
    ['budget', 'cut-short'],
    ['spending-cap', 'cut-short'],
  ] as const)('a claim that ends in %s is %s', (outcome, expected) =>
    expect(judge(result({ outcome, verdict: completed }), 'claude-code').outcome).toBe(expected),
  );

  test('structured output can make a claim, and `stack verdict` overrides it', () => {
    const structured = { status: 'completed', summary: 'Done' };
    expect(judge(result({ structured }), 'claude-code')).toEqual({ outcome: 'claimed', summary: 'Done' });
    const verdict = { status: 'failed', text: 'No' } as const;
    expect(judge(result({ structured, verdict }), 'claude-code').outcome).toBe('failed');
  });

  test('structured output can also ask, or report a failure', () => {
    const judged = (structured: object) => judge(result({ structured }), 'claude-code');
    const offer = { options: ['stop', 'continue'], recommendation: 'stop' };
    expect(judged({ status: 'question', question: 'On a bad row?', ...offer })).toMatchObject({
      outcome: 'asked',
      question: { text: 'On a bad row?', ...offer },
    });
    expect(judged({ status: 'question' }).failure?.kind).toBe('agent');
    expect(judged({ status: 'failed', summary: 'No tea' }).failure?.headline).toContain('No tea');
  });

  test("a program's exit status is its verdict, unless it reports a failure or asks", () => {
    expect(judge(result({ verdict: { status: 'failed', text: 'No' } }), 'command').outcome).toBe('failed');
    expect(
      judge(result({ outcome: 'error', verdict: { status: 'question', text: 'Why?' } }), 'command').outcome,
    ).toBe('asked');
    expect(judge(result({}), 'command').outcome).toBe('claimed');
    expect(judge(result({ outcome: 'error' }), 'command').failure?.kind).toBe('reported');
  });

  test('waits double up to ten minutes, unless the API names one', () => {
    const delay = (count: number, retryAfterMs?: number) =>
      throttleDelayMs([failed('a'), ...Array(count).fill(attempt('throttled'))], retryAfterMs);
    expect([delay(1), delay(2), delay(30), delay(3, 700)]).toEqual([5000, 10_000, 600_000, 700]);
  });
});

describe('an edited plan', () => {
  const { tasks } = runWith(passed, [failed('a')]);

  test('keeps finished and begun work first, and the scenario last', () => {
    const edited = planOf(
      '# Shop\n**Goal:** Sell tea.\n## Task 0: New\n## Task 2: Two\nDo more.\n## Task 1: One\nRedo.\n## E2E Test\nBuy tea.',
    );
    expect(tasksForPlan(edited, tasks).map(({ id, status }) => `${id} ${status}`)).toEqual([
      '1 completed',
      '2 running',
      '0 pending',
      'E2E-scenario pending',
      'from-scratch pending',
    ]);
    expect(describeEdits(PLAN, edited, tasks)).toEqual([
      'Task 1 changed, but is done and will not run again',
      'Task 2 changed',
      'Task 0 is new',
    ]);
  });

  test('skips a begun task that was ticked', () => {
    expect(tasksForPlan(planOf('## ✅ Task 2: Two'), tasks).map(({ status }) => status)).toEqual([
      'completed',
      'skipped',
      'pending',
    ]);
  });

  test('an unchanged one has no edits', () => expect(describeEdits(PLAN, PLAN, tasks)).toEqual([]));
});
