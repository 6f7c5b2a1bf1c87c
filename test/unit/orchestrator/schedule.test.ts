import { expect, test } from 'vitest';
import { schedule } from '../../../src/orchestrator/decide/next-step.ts';
import type { Escalation, Task } from '../../../src/orchestrator/record/run.ts';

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

const starts = (tasks: Task[], sandboxes: string[], active: Task[] = []) =>
  schedule(tasks, sandboxes, active).map(({ task, sandbox }) => `${task.id} in ${sandbox}`);

test('as many tasks start as there are free sandboxes', () => {
  const busy = task('1', { status: 'running', sandbox: 'a' });
  const tasks = [busy, task('2'), task('3')];
  expect(starts(tasks, ['a'], [busy])).toEqual([]);
  expect(starts(tasks, ['a', 'b'], [busy])).toEqual(['2 in b']);
});

test('a task starts once its dependencies are completed or skipped', () => {
  const tasks = [
    task('1', { status: 'skipped' }),
    task('2', { dependsOn: ['1'] }),
    task('3', { dependsOn: ['2'] }),
  ];
  expect(starts(tasks, ['a', 'b'])).toEqual(['2 in a']);
});

test('unfinished work keeps its sandbox, also while it waits for a person', () => {
  const begun = task('2', { status: 'running', sandbox: 'a' });
  expect(starts([task('1'), begun], ['a', 'b'])).toEqual(['1 in b', '2 in a']);
  expect(starts([task('1'), { ...begun, escalation: {} as Escalation }], ['a'])).toEqual([]);
});
