import { basename, extname } from 'node:path';
import { KtrdrError } from '../../system/errors.ts';
import { withDependencies } from './dependencies.ts';
import { readJson } from './json.ts';
import { readMarkdown } from './markdown/read.ts';
import { type Draft, type DraftTask, type Plan, type PlanTask, PROOF, REVIEW, SCENARIO } from './plan.ts';

const MAX_TASKS = 2000;

/** `file` names the plan in errors, and is its title when it has none. `tag` chooses among Task Master's lists. */
export function parsePlan(text: string, file: string, tag?: string): Plan {
  const draft = read(text, file, tag);
  requireUsableIds(draft.tasks, file);
  const tasks = withDependencies(draft.tasks, file).map((task) => ({ ...task, title: titleOf(task) }));
  return { ...draft, title: draft.title || basename(file, extname(file)), tasks };
}

/** The plan's text with a task marked as finished, in the plan's own way. Unchanged if it has no such open task. */
export function tickTask(
  text: string,
  file: string,
  task: Pick<PlanTask, 'id' | 'title'>,
  tag?: string,
): string {
  const { format, tasks } = read(text, file, tag);
  const namesakes = tasks.filter((other) => titleOf(other) === task.title);
  // A list's items are numbered by their position, which an edit may have changed.
  const moved = format === 'list' && namesakes.length === 1 ? namesakes[0] : undefined;
  const found = namesakes.find(({ id }) => id === task.id) ?? moved;
  return found && !found.done ? found.tick() : text;
}

function read(text: string, file: string, tag: string | undefined): Draft {
  return extname(file).toLowerCase() === '.json' ? readJson(text, file, tag) : readMarkdown(text, file);
}

function titleOf({ id, title }: Pick<PlanTask, 'id' | 'title'>): string {
  return title.trim().replaceAll('\n', ' ') || `Task ${id}`;
}

function requireUsableIds(tasks: DraftTask[], file: string): void {
  if (tasks.length === 0) throw new KtrdrError('plan-no-tasks', `${file} has no tasks`, { hint: 'Add one.' });
  if (tasks.length > MAX_TASKS) {
    const message = `${file} has ${tasks.length} tasks, and the limit is ${MAX_TASKS}`;
    throw new KtrdrError('plan-too-large', message, { hint: 'Split it into several plans.' });
  }
  const seen = new Map<string, DraftTask>();
  for (const task of tasks) {
    const { id, line } = task;
    if ([REVIEW, SCENARIO, PROOF].includes(id))
      throw new KtrdrError('plan-invalid', `${file}: the id ${id} is reserved`, { hint: 'Choose another.' });
    const first = seen.get(id);
    if (first) {
      const hint = 'Give each task its own id: a run tracks its progress by id.';
      const message = `${file} has task ${id} twice${line ? `, on lines ${first.line} and ${line}` : ''}`;
      throw new KtrdrError('plan-repeated-id', message, { hint });
    }
    seen.set(id, task);
  }
}
