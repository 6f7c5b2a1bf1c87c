import { inDependencyOrder } from '../../orchestrator/plan/dependencies.ts';
import { loadPlan } from '../../orchestrator/plan/load.ts';
import { plural } from '../../system/text.ts';
import { paint, printable } from '../format.ts';
import type { Terminal } from '../terminal.ts';

export async function planCommand(terminal: Terminal, file: string): Promise<void> {
  const { title, goal, branch, tasks, e2e, documents } = loadPlan(file, terminal.operation);
  const ordered = inDependencyOrder(tasks);
  const open = ordered
    .filter(({ done }) => !done)
    .map(({ id, title, dependsOn, items }) => ({ id, title, dependsOn, items }));
  const done = ordered.filter((task) => task.done).map(({ id, title }) => ({ id, title }));
  const positions = new Map(open.map(({ id }, index) => [id, index]));
  const paths = documents.map(({ path }) => path);
  const value = { title, goal, branch, tasks: open, done, e2e, documents: paths };
  const width = tasks.reduce((widest, { id }) => Math.max(widest, id.length), 0);

  terminal.result(value, () => [
    paint('bold', printable(title)),
    ...(goal ? [`  Goal:   ${printable(goal).replaceAll('\n', ' ')}`] : []),
    `  Branch: ${branch ?? 'none given, so one is named after the file'}`,
    ...paths.map((path) => `  Design: ${printable(path)}`),
    '',
    ...ordered.map((task) => {
      const line = `  ${task.id.padEnd(width)}  ${printable(task.title)}`;
      if (task.done) return paint('dim', `${line} (done)`);
      const previous = open[(positions.get(task.id) ?? 0) - 1];
      const needs = task.dependsOn.filter((id) => positions.has(id)).join(', ');
      return needs === (previous?.id ?? '')
        ? line
        : `${line} ${paint('dim', `(depends on ${needs || 'none'})`)}`;
    }),
    '',
    open.length === 0 && e2e === null
      ? 'Nothing to do: every task is marked as done.'
      : `${plural(open.length, 'task')} would run, ${e2e === null ? 'and there is no' : 'then the'} E2E scenario.`,
  ]);
}
