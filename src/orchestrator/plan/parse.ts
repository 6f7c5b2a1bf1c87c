import { basename, extname } from 'node:path';
import { KtrdrError } from '../../system/errors.ts';
import { findLiteralLines } from './fences.ts';
import { parseFrontMatter } from './front-matter.ts';
import type { Plan } from './plan.ts';
import { branchIn, fieldValue, type Line, splitSections, type TaskSection, textOf } from './sections.ts';

/** Parses a plan, in time linear in its size. `file` names it in errors, and is its title when it has none. */
export function parsePlan(markdown: string, file: string): Plan {
  const all = markdown.split('\n');
  const frontMatter = parseFrontMatter(all);
  const texts = all.slice(frontMatter.length);
  const { literal, unclosed } = findLiteralLines(texts);
  const numberOf = (index: number) => frontMatter.length + index + 1;
  const lines = texts.map((text, at) => ({ text, number: numberOf(at), literal: literal[at] === true }));
  const { title, tasks, scenario, background, nearMisses } = splitSections(lines);

  const unclosedWarning =
    unclosed === undefined
      ? undefined
      : `The code fence or comment on line ${numberOf(unclosed)} never ends, so no heading after it counts`;
  if (tasks.length === 0) {
    const message = `${file} has no tasks${unclosedWarning ? `\n${unclosedWarning}.` : ''}`;
    const hint = 'Give each task a heading at level 2 to 4, such as "### Task 1: Add the orders table".';
    throw new KtrdrError('plan-no-tasks', message, { hint });
  }
  requireUniqueIds(tasks, file);
  const warnings = [frontMatter.warning, unclosedWarning, ...nearMisses.map(nearMissWarning)];
  return {
    title: title || basename(file, extname(file)),
    goal: fieldValue(background, 'goal') ?? null,
    branch: branchIn(fieldValue(background, 'branch') ?? '') ?? null,
    background: textOf(background),
    tasks: tasks.map((task) => ({
      id: task.id,
      title: task.title || `Task ${task.id}`,
      body: textOf(task.lines),
      done: task.done,
    })),
    e2e: textOf(scenario) || null,
    documentNames: frontMatter.documentNames,
    warnings: warnings.filter((warning) => warning !== undefined),
  };
}

function nearMissWarning({ number }: Line): string {
  return `The heading on line ${number} is not a task. A task heading is at level 2 to 4, such as "Task 3: Add the table"`;
}

function requireUniqueIds(tasks: TaskSection[], file: string): void {
  const firstLines = new Map<string, number>();
  for (const { id, line } of tasks) {
    const first = firstLines.get(id);
    if (first !== undefined) {
      const hint = 'Give each task its own id: a run tracks its progress by id.';
      const message = `${file} has task ${id} twice, on lines ${first} and ${line}`;
      throw new KtrdrError('plan-repeated-id', message, { hint });
    }
    firstLines.set(id, line);
  }
}
