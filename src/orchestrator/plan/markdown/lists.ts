// Kiro, BMAD and short free-form plans: a task is a top-level checkbox or a numbered step, with its sub-items.
import { BELOW_HEADINGS, parseItemLabel } from './labels.ts';
import { headingsAbove, type Line } from './outline.ts';
import { checkboxesIn, type Sections, splitSections, type TaskStart } from './sections.ts';
import { purposeOf } from './vocabulary.ts';

const SHORT_PLAN_HEADINGS = 5;

/** The checkboxes under a BMAD story's "Tasks / Subtasks", or Kiro's, which are numbered through the whole file. */
export function readTaskList(lines: Line[]): Sections | undefined {
  const boxes = checkboxesIn(topLevelItems(lines));
  const story = boxes.filter((line) =>
    headingsAbove(line).some(({ text }) => /^tasks ?\/ ?subtasks/i.test(text)),
  );
  if (story.length > 0) return asTasks(lines, story);

  const numbered = boxes.filter((line) => /^\d+$/.test(ownId(line) ?? ''));
  const work = boxes.filter((line) => purposeOf(line) !== 'commentary');
  const headings = new Set(numbered.map(({ parent }) => parent));
  const listed = boxes.filter(({ parent }) => headings.has(parent));
  const isKiro = numbered.length > 0 && new Set(numbered.map(ownId)).size === numbered.length;
  // A checklist under "Progress" only mirrors the sections that describe the work.
  const isMirror = numbered.every(({ item }) => /^\W*step/i.test(item?.text ?? ''));
  return isKiro && !isMirror && listed.length * 2 > work.length ? asTasks(lines, listed) : undefined;
}

/** Any other list. One under a heading such as "Steps" comes first, and one under "Risks" or the like never counts. */
export function readList(lines: Line[]): Sections | undefined {
  const items = topLevelItems(lines).filter((line) => purposeOf(line) !== 'commentary');
  const isWork = (line: Line) => purposeOf(line) === 'work';
  const boxes = checkboxesIn(items);
  const steps = items.filter(({ item }) => item?.ordinal && !item.box);
  if (boxes.some(isWork)) return asTasks(lines, boxes);
  if (steps.some(isWork)) return asTasks(lines, steps.filter(isWork));
  if (boxes.length > 0) return asTasks(lines, boxes);
  const isOneList = steps.every((line, index) => index === 0 || isNextStep(steps[index - 1], line));
  // In a long document, a list that no heading calls work is more likely to explain something.
  const isShort = lines.filter(({ heading }) => heading).length <= SHORT_PLAN_HEADINGS;
  return steps.length > 0 && isOneList && isShort ? asTasks(lines, steps) : undefined;
}

function isNextStep(previous: Line | undefined, { parent, item }: Line): boolean {
  return previous?.parent === parent || Number(item?.ordinal) === Number(previous?.item?.ordinal) + 1;
}

function topLevelItems(lines: Line[]): Line[] {
  return lines.filter(({ item }) => item?.isTopLevel);
}

function ownId({ item }: Line): string | undefined {
  return parseItemLabel(item?.text ?? '').id;
}

function asTasks(lines: Line[], items: Line[]): Sections {
  const starts: TaskStart[] = [];
  const hasNumbers = items.some(ownId);
  let [lastId, unnumbered] = ['0', 0];
  for (const line of items) {
    const { id, ...title } = parseItemLabel(line.item?.text ?? '');
    const lastLine = line.item?.lastLine;
    const previous = starts.at(-1);
    // 2.1 belongs to 2, indented or not.
    if (previous && previous.line.parent === line.parent && id?.startsWith(`${previous.id}.`)) {
      previous.lastLine = lastLine;
      continue;
    }
    // Text between two items belongs to the first, even if its author didn't indent it.
    if (previous && previous.line.parent === line.parent) previous.lastLine = undefined;
    [lastId, unnumbered] = id ? [id, 0] : [lastId, unnumbered + 1];
    const position = hasNumbers ? `${lastId}-${unnumbered}` : String(unnumbered);
    starts.push({ ...title, id: id ?? position, word: '', level: BELOW_HEADINGS, line, lastLine });
  }
  return splitSections(lines, starts);
}
