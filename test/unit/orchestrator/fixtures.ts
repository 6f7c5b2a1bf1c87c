import { tasksForPlan } from '../../../src/orchestrator/decide/plan-edits.ts';
import { parsePlan } from '../../../src/orchestrator/plan/parse.ts';
import type { LoadedPlan } from '../../../src/orchestrator/plan/plan.ts';
import {
  type Attempt,
  type Escalation,
  type Failure,
  isDone,
  type Run,
  type Task,
} from '../../../src/orchestrator/record/run.ts';

export function planOf(markdown: string): LoadedPlan {
  return { ...parsePlan(markdown, 'plan.md'), path: '/shop/plan.md', documents: [] };
}

export const PLAN = planOf(
  '# Shop\n**Goal:** Sell tea.\n## Task 1: One\nDo one.\n## Task 2: Two\nDo two.\n## E2E Test\nBuy tea.',
);

export function attempt(outcome: Attempt['outcome'], fields: Partial<Attempt> = {}): Attempt {
  return {
    role: 'task',
    outcome,
    startedAt: '2026-01-01T00:00:00.000Z',
    durationMs: 1000,
    costUsd: 0.25,
    ...fields,
  };
}

export function failed(
  tree: string,
  fields: Partial<Attempt> = {},
  kind: Failure['kind'] = 'check',
): Attempt {
  return attempt('failed', {
    tree,
    failure: { kind, headline: 'npm test failed', output: `output of ${tree}` },
    ...fields,
  });
}

/** A run of `PLAN` in which each of the first tasks has had these attempts. */
export function runWith(...histories: Attempt[][]): Run {
  const tasks = tasksForPlan(PLAN).map((task, index): Task => {
    const attempts = histories[index];
    return attempts
      ? { ...task, attempts, status: index === histories.length - 1 ? 'running' : 'completed' }
      : task;
  });
  return {
    id: 'plan-abc123',
    startedAt: '2026-01-01T00:00:00.000Z',
    updatedAt: '2026-01-01T00:00:00.000Z',
    plan: { path: PLAN.path, title: PLAN.title },
    sandbox: {
      id: 'shop--orchestrator-1',
      name: 'orchestrator-1',
      project: 'shop',
      path: '/shop--orchestrator-1',
      commonDir: '/shop/.git',
      createdAt: '',
    },
    branch: 'ktrdr/plan',
    base: 'b'.repeat(40),
    options: {},
    checks: ['npm test'],
    tasks,
  };
}

export function currentTask(run: Run): Task {
  const task = run.tasks.find((candidate) => !isDone(candidate));
  if (!task) throw new Error('The run is over');
  return task;
}

export function waitingOn(run: Run, escalation: Escalation): Run {
  currentTask(run).escalation = escalation;
  return run;
}
