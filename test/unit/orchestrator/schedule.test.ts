import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isOneChain, schedule, shareOfBudget } from '../../../src/orchestrator/decide/schedule.ts';
import { totalCost } from '../../../src/orchestrator/record/cost.ts';
import {
  allAttempts,
  type Escalation,
  isDone,
  type Run,
  type Task,
} from '../../../src/orchestrator/record/run.ts';
import { attempt, planOf, runWith } from './fixtures.ts';

const SHELF = { ref: '', base: '', commit: '' };
const asking = (kind: Escalation['kind']) => ({ kind }) as Escalation;

function task(id: string, fields: Partial<Task> = {}): Task {
  return {
    id,
    kind: 'task',
    title: id,
    dependsOn: [],
    status: 'pending',
    attempts: [],
    rescued: [],
    ...fields,
  };
}

function runOf(tasks: Task[], options: Run['options']): Run {
  const run = runWith();
  return { ...run, sandbox: { ...run.sandbox, id: 'own' }, tasks, options };
}

function starts(tasks: Task[], parallel: number, forks: string[] = [], active: Task[] = []): string[] {
  return schedule(runOf(tasks, { parallel }), forks, active).map(
    ({ task, sandbox }) => `${task.id} in ${sandbox}`,
  );
}

test("tasks work in forks, and in the run's own sandbox only alone or when forks are short", () => {
  const tasks = [task('1'), task('2'), task('3')];
  expect(starts(tasks, 1)).toEqual(['1 in own']);
  expect(starts(tasks, 2, ['a', 'b'])).toEqual(['1 in a', '2 in b']);
  expect(starts(tasks, 3, ['a'])).toEqual(['1 in a', '2 in own']);
  expect(starts([task('1'), task('2', { dependsOn: ['1'] })], 2, ['a', 'b'])).toEqual(['1 in own']);
});

test('a plan is one chain only if no two of its tasks can run at once', () => {
  const endingWith = (dependsOn: string[]) =>
    isOneChain(runOf([task('1'), task('2', { dependsOn: ['1'] }), task('3', { dependsOn })], {}));
  expect([['2'], ['1', '2'], ['1'], []].map(endingWith)).toEqual([true, true, false, false]);
});

test('a task that waits keeps its sandbox, unless it is parked', () => {
  const waiting = task('1', { status: 'running', escalation: asking('failure') });
  const rest = [task('2', { dependsOn: ['1'] }), task('3')];
  expect(starts([{ ...waiting, sandbox: 'own' }, ...rest], 1)).toEqual([]);
  expect(starts([{ ...waiting, shelf: SHELF }, ...rest], 1)).toEqual(['3 in own']);
});

test('a join goes first, and goes on while the budget is in question', () => {
  const tasks = [task('1'), task('2', { status: 'running', shelf: SHELF })];
  expect(starts(tasks, 1)).toEqual(['2 in own']);
  const spent = task('3', { sandbox: 'a', escalation: asking('budget') });
  expect(starts([...tasks, spent], 2, ['a', 'b'])).toEqual(['2 in own']);
});

test('the first of several tasks leaves the others their shares, also before they have a sandbox', () => {
  const tasks = [task('1'), task('2'), task('3'), task('4', { dependsOn: ['1'] })];
  const run = runOf(tasks, { parallel: 4, budgetUsd: 9, tokenBudget: 300 });
  expect(shareOfBudget(run, task('1'))).toEqual({ budgetUsd: 3, tokenBudget: 100 });
});

test('ticking an independent task does not chain the next one to an earlier task', () => {
  const plan = (mark: string) =>
    planOf(`## Task 1: A\n## Task 2: B\n## ${mark}Task 3: C\n**Depends on:** 1, 1\n## Task 4: D\n`).tasks[3]
      ?.dependsOn;
  expect([plan(''), plan('✅ ')]).toEqual([['3'], ['1']]);
});

const scenario = fc.record({
  /** Each task depends on those earlier ones whose bit is set. */
  masks: fc.array(fc.oneof(fc.constant(0), fc.nat(1023)), { minLength: 1, maxLength: 10 }),
  parallel: fc.integer({ min: 1, max: 5 }),
  forksThatFit: fc.nat(5),
  budgetUsd: fc.integer({ min: 1, max: 60 }),
  choices: fc.infiniteStream(fc.noBias(fc.nat(9999))),
});

test('whatever ends when, every limit holds, and a run stops only when a person is needed', () => {
  const holds = fc.property(scenario, ({ masks, parallel, forksThatFit, budgetUsd, choices }) => {
    const pick = (count: number) => choices.next().value % count;
    const tasks = masks.map((mask, index) => {
      const earlier = masks.slice(0, index).flatMap((_, other) => ((mask >> other) & 1 ? String(other) : []));
      return task(String(index), { dependsOn: earlier });
    });
    const run = runOf(tasks, { parallel, budgetUsd });
    const forks = ['a', 'b', 'c', 'd', 'e'].slice(0, parallel > 1 ? Math.min(parallel, forksThatFit) : 0);
    const isReady = (one: Task) =>
      !isDone(one) && one.dependsOn.every((id) => isDone(tasks[Number(id)] as Task));
    let active: Task[] = [];

    /** Takes one step, as the run's loop would. Returns whether the task is still active. */
    const advance = (one: Task): boolean => {
      const last = one.attempts.at(-1);
      if (last?.outcome === 'running') {
        last.costUsd = Math.floor(Math.min(pick(6), last.reserved?.budgetUsd ?? 0) * 100) / 100;
        last.outcome = pick(3) > 0 ? 'claimed' : 'failed';
      } else if (last?.outcome === 'claimed') {
        if (one.sandbox === 'own') Object.assign(one, { status: 'completed', shelf: undefined });
        else Object.assign(one, { shelf: SHELF, sandbox: undefined });
        return false;
      } else if (one.attempts.length === 2 || totalCost(run) >= budgetUsd) {
        const parked = { escalation: asking('failure'), shelf: SHELF, sandbox: undefined };
        Object.assign(one, one.attempts.length === 2 ? parked : { escalation: asking('budget') });
        return false;
      } else {
        const reserved = shareOfBudget(run, one);
        if (reserved) one.attempts.push(attempt('running', { costUsd: 0, reserved }));
        else expect(allAttempts(run).some(({ outcome }) => outcome === 'running')).toBe(true);
      }
      return true;
    };

    for (let steps = 0; ; steps++) {
      expect(steps).toBeLessThan(2000);
      for (const { task: one, sandbox } of schedule(run, forks, active)) {
        expect([isReady(one), active.includes(one), one.escalation]).toEqual([true, false, undefined]);
        expect(sandbox).toBe(one.sandbox ?? (one.shelf ? 'own' : sandbox));
        active.push(Object.assign(one, { sandbox }));
      }
      const occupied = tasks.flatMap((one) => (!isDone(one) && one.sandbox) || []);
      expect(new Set(occupied).size).toBe(occupied.length);
      const agents = allAttempts(run).filter(({ outcome }) => outcome === 'running');
      expect(agents.length).toBeLessThanOrEqual(parallel);
      const promised = agents.reduce((sum, { reserved }) => sum + (reserved?.budgetUsd ?? Infinity), 0);
      expect(totalCost(run) + promised).toBeLessThan(budgetUsd + 1e-4);
      if (!tasks.some(({ escalation }) => escalation?.kind === 'budget')) {
        const queued = tasks.filter((one) => isReady(one) && !one.sandbox && !one.escalation);
        if (queued.some(({ shelf }) => !shelf)) expect(occupied).toEqual(expect.arrayContaining(forks));
        if (queued.some(({ shelf }) => shelf) || (queued.length > 0 && active.length === 0))
          expect(occupied).toContain('own');
      }
      if (active.length === 0) return;

      const chosen = active[pick(active.length)] as Task;
      if (!advance(chosen)) active = active.filter((one) => one !== chosen);
      // A crash forgets what was active, and cuts its agents short.
      if (pick(40) > 0) continue;
      active = [];
      for (const one of tasks) one.attempts = one.attempts.filter(({ outcome }) => outcome !== 'running');
    }
  });
  fc.assert(holds, { seed: 7, numRuns: 300 });
});
