// Task Master's tasks.json and Ralph's prd.json.
import { isScalar, parseDocument } from 'yaml';
import * as z from 'zod';
import { KtrdrError, messageOf } from '../../system/errors.ts';
import { isObject } from '../../system/state-file.ts';
import { branchIn } from './markdown/fields.ts';
import type { Draft, DraftTask } from './plan.ts';

type Path = (string | number)[];

// An id becomes part of file names.
const Id = z
  .union([z.string(), z.number()])
  .transform(String)
  .pipe(
    z.string().regex(/^[\p{L}\p{N}][\p{L}\p{N}._-]{0,63}$/u, 'use up to 64 letters, digits, dots and dashes'),
  );
const Text = z.string().nullish();
const Shared = { id: Id, title: z.string(), description: Text };

const Subtask = z.object({ title: z.string(), description: Text, details: Text, status: Text });
const Task = z.object({
  ...Subtask.shape,
  ...Shared,
  testStrategy: Text,
  dependencies: z.array(Id).nullish(),
  subtasks: z.array(Subtask).nullish(),
});
const Story = z.object({
  ...Shared,
  acceptanceCriteria: z.array(z.string()).nullish(),
  notes: Text,
  priority: z.unknown().optional(),
  passes: z.boolean(),
  dependsOn: z.array(Id).nullish(),
  dependencies: z.array(Id).nullish(),
});

const EMPTY = {
  title: '',
  goal: null,
  branch: null,
  background: '',
  e2e: null,
  documentNames: [],
  warnings: [],
};

/** `tag` is the list that Task Master is working on, where the file has several. */
export function readJson(text: string, file: string, tag = 'master'): Draft {
  const root = parseJson(text, file);
  if (Array.isArray(root.userStories)) return readRalph(root, text, file);
  if (Array.isArray(root.tasks)) return readTaskMaster(root.tasks, ['tasks'], text, file);

  const lists = new Map(
    Object.entries(root).flatMap(([name, value]) =>
      isObject(value) && Array.isArray(value.tasks) && value.tasks.length > 0
        ? [[name, value.tasks] as const]
        : [],
    ),
  );
  const names = [...lists.keys()];
  const chosen = names.length === 1 ? names[0] : names.find((name) => name === tag);
  if (chosen === undefined) {
    const hint =
      names.length > 0
        ? `Choose one of its tags with 'task-master use-tag': ${names.join(', ')}.`
        : 'A JSON plan has Task Master\'s "tasks", or Ralph\'s "userStories".';
    throw new KtrdrError(
      'plan-no-tasks',
      `${file} has no tasks${names.length > 0 ? ` under the tag ${tag}` : ''}`,
      { hint },
    );
  }
  const draft = readTaskMaster(lists.get(chosen), [chosen, 'tasks'], text, file);
  const others = names.filter((name) => name !== chosen);
  if (others.length > 0) draft.warnings.push(`Only the tag ${chosen} is read, and not ${others.join(', ')}`);
  return { ...draft, tag: chosen };
}

function readTaskMaster(list: unknown, path: Path, text: string, file: string): Draft {
  const tasks = validate(Task, list, path, file);
  const ids = new Set(tasks.map(({ id }) => id));
  const isOpen = ({ status }: z.infer<typeof Subtask>) =>
    !/^(done|completed|cancell?ed|deferred)$/i.test(status ?? '');
  const deferred = tasks.filter(({ status }) => status === 'deferred').map(({ id }) => id);
  return {
    ...EMPTY,
    format: 'task-master',
    warnings: deferred.length > 0 ? [`Deferred tasks will not run: ${deferred.join(', ')}`] : [],
    tasks: tasks.map((task, index): DraftTask => {
      const subtasks = task.subtasks ?? [];
      const steps = subtasks.map((subtask) =>
        isOpen(subtask)
          ? paragraphs(`- [ ] ${subtask.title}`, subtask.description, subtask.details).replace(
              /\n(?=.)/g,
              '\n  ',
            )
          : `- [x] ${subtask.title}`,
      );
      const statuses = subtasks.flatMap((subtask, at) =>
        isOpen(subtask) ? [['subtasks', at, 'status']] : [],
      );
      return {
        id: task.id,
        title: task.title,
        body: paragraphs(
          task.description,
          task.details,
          ...steps,
          labelled('Test strategy', task.testStrategy),
        ),
        done: !isOpen(task),
        items: subtasks.filter(isOpen).map(({ title }) => title),
        // "3.2" is a subtask of task 3.
        needs: task.dependencies?.flatMap((id) => {
          const owner = ids.has(id) ? id : id.replace(/\.\d+$/, '');
          return owner === task.id && owner !== id ? [] : owner;
        }),
        tick: () =>
          withValues(
            text,
            [['status'], ...statuses].map((key) => [...path, index, ...key]),
            'done',
          ),
      };
    }),
  };
}

function readRalph(root: Record<string, unknown>, text: string, file: string): Draft {
  const field = (name: string) => (typeof root[name] === 'string' ? root[name] : '');
  const stories = [...validate(Story, root.userStories, ['userStories'], file).entries()];
  if (stories.every(([, { priority }]) => typeof priority === 'number'))
    stories.sort(([, a], [, b]) => Number(a.priority) - Number(b.priority));
  return {
    ...EMPTY,
    format: 'ralph',
    title: field('project'),
    goal: field('description') || null,
    branch: branchIn(field('branchName')) ?? null,
    background: field('description'),
    tasks: stories.map(([index, story]): DraftTask => {
      const criteria = story.acceptanceCriteria ?? [];
      const list = criteria.map((criterion) => `- ${criterion}`).join('\n');
      return {
        id: story.id,
        title: story.title,
        body: paragraphs(
          story.description,
          labelled('Acceptance criteria', list),
          labelled('Notes', story.notes),
        ),
        done: story.passes,
        items: story.passes ? [] : criteria,
        needs: story.dependsOn ?? story.dependencies ?? undefined,
        tick: () => withValues(text, [['userStories', index, 'passes']], true),
      };
    }),
  };
}

function parseJson(text: string, file: string): Record<string, unknown> {
  try {
    const root: unknown = JSON.parse(text);
    return isObject(root) ? root : {};
  } catch (cause) {
    const position = /position (\d+)/.exec(messageOf(cause))?.[1];
    const where = position ? `, on line ${text.slice(0, Number(position)).split('\n').length}` : '';
    const message = `${file} is not valid JSON${where}: ${messageOf(cause)}`;
    throw new KtrdrError('plan-invalid', message, { hint: 'Correct it.', cause });
  }
}

function validate<T>(schema: z.ZodType<T>, list: unknown, path: Path, file: string): T[] {
  const { data, error } = z.array(schema).safeParse(list);
  if (data) return data;
  const [issue] = error.issues;
  const message = `${file}: ${z.core.toDotPath([...path, ...(issue?.path ?? [])])}: ${issue?.message}`;
  throw new KtrdrError('plan-invalid', message, { hint: 'Correct that value.' });
}

/** Replaces values where they stand, so that the rest keeps its layout. JSON is YAML, whose parser gives positions. */
function withValues(text: string, paths: Path[], value: string | boolean): string {
  const document = parseDocument(text, { uniqueKeys: false });
  const ranges = paths.flatMap((path) => {
    const node = document.getIn(path, true);
    return isScalar(node) && node.range ? [node.range] : [];
  });
  return ranges
    .sort(([a], [b]) => b - a)
    .reduce(
      (result, [start, end]) => result.slice(0, start) + JSON.stringify(value) + result.slice(end),
      text,
    );
}

function paragraphs(...texts: (string | null | undefined)[]): string {
  return texts.filter(Boolean).join('\n\n');
}

function labelled(label: string, text: string | null | undefined): string | undefined {
  return text ? `${label}:\n${text}` : undefined;
}
