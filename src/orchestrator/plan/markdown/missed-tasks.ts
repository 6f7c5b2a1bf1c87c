// Looks through what a reader has left over, so that no work is dropped in silence.
import { KtrdrError } from '../../../system/errors.ts';
import { BELOW_HEADINGS, type Label, parseItemLabel, parseLabel, parseNumbered } from './labels.ts';
import { headingsAbove, type Line, type Outline, parseHeading } from './outline.ts';
import { checkboxesIn, isOpenCheckbox, type Sections, type TaskSection, textOf } from './sections.ts';
import { isWorkUnit } from './vocabulary.ts';

const LISTED_LINES = 5;

/** Refuses a plan with a line that was plainly meant as a task, and is none. */
export function refuseMissedTasks({ lines, unclosed }: Outline, sections: Sections, file: string): void {
  const { tasks, title, background, passedOver = [] } = sections;
  const isKnown = knownIds(tasks);
  const accounted = new Set([title, ...passedOver, ...tasks.map(({ line }) => line)]);
  const outside = new Set(background);
  const words = new Set(tasks.map(({ word }) => word));
  const places = new Map(tasks.map(({ line, level }) => [line.parent, level]));

  const isMissed = (line: Line, index: number): boolean => {
    if (unclosed && line.number > unclosed.number) {
      const heading = parseHeading(line.text);
      const label = heading && parseNumbered(heading);
      return label !== undefined && words.has(label.word) && !isKnown(label.id);
    }
    if (line.item) return outside.has(line) && isOpenCheckbox(line) && isMissedItem(line.item.text);
    const isSibling = outside.has(line) && line.heading && places.get(line.parent) === line.heading.level;
    if (isSibling && /^[^\p{L}]{0,12}task: ?\S/iu.test(line.heading?.text ?? '')) return true;
    const label = (words.has('task') && taskAfterPrefix(line)) || parseLabel(line, lines[index - 1]);
    if (!label || label.mark || !isWorkUnit(label.word) || isKnown(label.id)) return false;
    if (!words.has(label.word)) return Boolean(isSibling) && hasText(lines, index);
    // A phase may have steps of its own, but a task has no tasks.
    return label.word === 'task' || (outside.has(line) && label.level < BELOW_HEADINGS);
  };
  const isMissedItem = (text: string) => {
    const { id } = parseItemLabel(text);
    return id !== undefined && !isKnown(id) && (!words.has('task') || /^\W*task/i.test(text));
  };

  const missed = lines.find((line, index) => !accounted.has(line) && isMissed(line, index));
  if (!missed) return;
  const isHidden = unclosed && missed.number > unclosed.number;
  const reason = isHidden
    ? `is inside the code fence or comment on line ${unclosed.number}, which never ends`
    : `looks like a task, but isn't written like the one on line ${tasks[0]?.line.number}`;
  throw unclearTask(file, missed, reason);
}

export function unclearTask(file: string, { number, text }: Line, reason: string): KtrdrError {
  return new KtrdrError(
    'plan-unclear-task',
    `${file}: line ${number} ${reason}\n  ${text.trim().slice(0, 200)}`,
    {
      hint: 'Write all tasks in one way, such as "## Task 3: Add the table". If that line is no task, reword it.',
    },
  );
}

/** Open checkboxes that no task will tick may be criteria or a person's chores, so they are only pointed out. */
export function leftOverWarnings(
  { tasks, background, passedOver = [] }: Sections,
  finished: TaskSection[],
): string[] {
  const warn = (lines: Line[], subject: string) => {
    const numbers = lines.map(({ number }) => number);
    const more = numbers.length > LISTED_LINES ? ` and ${numbers.length - LISTED_LINES} more` : '';
    const list = `line${numbers.length > 1 ? 's' : ''} ${numbers.slice(0, LISTED_LINES).join(', ')}${more}`;
    return numbers.length === 0 ? [] : [`${subject} will not run: ${list}`];
  };
  const groups = new Set(tasks.flatMap(({ line }) => headingsAbove(line)));
  const otherSeries = background.filter(({ heading }) => {
    const label = heading && !groups.has(heading) && parseNumbered(heading);
    return (
      label && isWorkUnit(label.word) && !label.mark && ![label.word, 'task'].includes(tasks[0]?.word ?? '')
    );
  });
  const inFinished = finished.flatMap(({ lines }) => lines);
  return [
    ...warn(otherSeries, 'Sections that are numbered apart from the tasks'),
    ...warn(passedOver, 'Sections with no checkboxes'),
    ...warn(background.filter(isOpenCheckbox), 'Open checkboxes outside the tasks'),
    ...warn(inFinished.filter(isOpenCheckbox), 'Open checkboxes in tasks that are marked as done'),
  ];
}

/** A mention of a task, of its group (2 for 2.1) or of its part (2.1 for 2) is no new task. */
function knownIds(tasks: TaskSection[]): (id: string) => boolean {
  const groupOf = (id: string) => id.split(/[.-]/, 1).join().toLowerCase();
  const ids = new Set(tasks.map(({ id }) => id.toLowerCase()));
  const groups = new Set(tasks.map(({ id }) => groupOf(id)));
  const boxes = checkboxesIn(tasks.flatMap(({ lines }) => lines));
  const items = new Set(
    boxes.map(({ item }) => parseItemLabel(item?.text ?? '').id).filter((id) => id && /\D/.test(id)),
  );
  return (id) =>
    ids.has(id.toLowerCase()) || ids.has(groupOf(id)) || groups.has(id.toLowerCase()) || items.has(id);
}

/** "Phase 2 - Task 5: …" and "5. Task: …". */
function taskAfterPrefix({ heading }: Line): Label | undefined {
  const outer = heading && parseNumbered(heading);
  if (!outer || !/^task\b/i.test(outer.title)) return undefined;
  if (/^task:/i.test(outer.title)) return { ...outer, word: 'task' };
  return parseNumbered({ level: outer.level, text: outer.title });
}

/** A heading with nothing under it only divides the tasks into groups. */
function hasText(lines: Line[], index: number): boolean {
  let end = index + 1;
  while (end < lines.length && !lines[end]?.heading) end++;
  return textOf(lines.slice(index + 1, end)).trim() !== '';
}
