import { loadPlan } from '../../orchestrator/plan/load.ts';
import { plural } from '../../system/text.ts';
import { paint, printable } from '../format.ts';
import type { Terminal } from '../terminal.ts';

export async function planCommand(terminal: Terminal, file: string): Promise<void> {
  const { title, goal, branch, tasks, e2e, documents } = loadPlan(file, terminal.operation);
  const listed = (done: boolean) =>
    tasks.filter((task) => task.done === done).map(({ id, title }) => ({ id, title }));
  const paths = documents.map(({ path }) => path);
  const value = { title, goal, branch, tasks: listed(false), done: listed(true), e2e, documents: paths };
  const width = tasks.reduce((widest, { id }) => Math.max(widest, id.length), 0);

  terminal.result(value, () => [
    paint('bold', printable(title)),
    ...(goal ? [`  Goal:   ${printable(goal).replaceAll('\n', ' ')}`] : []),
    `  Branch: ${branch ?? 'none given, so one is named after the file'}`,
    ...paths.map((path) => `  Design: ${printable(path)}`),
    '',
    ...tasks.map((task) => {
      const line = `  ${task.id.padEnd(width)}  ${printable(task.title)}`;
      return task.done ? paint('dim', `${line} (done)`) : line;
    }),
    '',
    `${plural(value.tasks.length, 'task')} would run, ${e2e === null ? 'and there is no' : 'then the'} E2E scenario.`,
  ]);
}
