import { KtrdrError } from '../../../system/errors.ts';
import type { Draft, DraftTask } from '../plan.ts';
import { branchIn, dependenciesIn, fieldValue } from './fields.ts';
import { parseFrontMatter } from './front-matter.ts';
import { readList, readTaskList } from './lists.ts';
import { leftOverWarnings, refuseMissedTasks } from './missed-tasks.ts';
import { readNumberedSections } from './numbered-sections.ts';
import { type Line, parseOutline } from './outline.ts';
import { checkboxesIn, isOpenCheckbox, type Sections, type TaskSection, textOf } from './sections.ts';
import { readTaskHeadings } from './task-headings.ts';
import { tickSection } from './tick.ts';

type Format = 'task-headings' | 'numbered-sections' | 'list';

export function readMarkdown(markdown: string, file: string): Draft {
  const texts = markdown.split('\n');
  const frontMatter = parseFrontMatter(texts);
  const outline = parseOutline(texts.slice(frontMatter.length), frontMatter.length + 1);
  const unclosedWarning =
    outline.unclosed &&
    `The code fence or comment on line ${outline.unclosed.number} never ends, so nothing after it counts`;
  const [format, sections] = findTasks(outline.lines, file);
  if (!sections) {
    const message = `${file} has no tasks${unclosedWarning ? `\n${unclosedWarning}.` : ''}`;
    const hint = 'Give each task a heading, such as "## Task 1: Add the orders table", or a checkbox.';
    throw new KtrdrError('plan-no-tasks', message, { hint });
  }
  refuseMissedTasks(outline, sections, file);

  const { title, tasks, scenario, background } = sections;
  const ids = new Set(tasks.map(({ id }) => id));
  const finished = new Set(tasks.filter((task) => isDone(task, format)));
  const warnings = [frontMatter.warning, unclosedWarning, ...leftOverWarnings(sections, [...finished])];
  return {
    format,
    title: title?.heading?.text ?? '',
    goal: fieldValue(background, 'goal') ?? null,
    branch: branchIn(fieldValue(background, 'branch') ?? '') ?? null,
    background: textOf(background),
    tasks: tasks.map(
      (task): DraftTask => ({
        id: task.id,
        title: task.title.replace(/^\[P\]:? | \[P\](?= |$)/, ''),
        body: textOf(task.lines),
        done: finished.has(task),
        items: [task.line, ...task.lines].filter(isOpenCheckbox).map(({ item }) => item?.text ?? ''),
        line: task.line.number,
        needs: dependenciesIn(task.lines, ids, task.word),
        parallel: /(^| )\[P\](:| |$)/.test(task.title),
        tick: () => tickSection(texts, task, tasks),
      }),
    ),
    e2e: textOf(scenario) || null,
    documentNames: frontMatter.documentNames,
    warnings: warnings.filter((warning) => warning !== undefined),
  };
}

/** Tries the formats from the most explicit to the least. */
function findTasks(lines: Line[], file: string): [Format, Sections | undefined] {
  const headings = readTaskHeadings(lines);
  if (headings) return ['task-headings', headings];
  const taskList = readTaskList(lines);
  if (taskList) return ['list', taskList];
  const series = readNumberedSections(lines, file);
  const list = !series || series.isDoubtful ? readList(lines) : undefined;
  return list ? ['list', list] : ['numbered-sections', series];
}

function isDone({ line, lines, mark }: TaskSection, format: Format): boolean {
  if (mark === 'struck') return true;
  if (line.item) return line.item.box ? line.item.box === 'ticked' : mark !== undefined;
  const boxes = checkboxesIn(lines);
  // A phase is often ticked once most of it is done, so its checkboxes decide.
  if (boxes.length === 0 || (mark && format === 'task-headings')) return mark !== undefined;
  return !boxes.some(isOpenCheckbox);
}
