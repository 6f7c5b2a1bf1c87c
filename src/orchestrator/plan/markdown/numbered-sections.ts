// Spec Kit, OpenSpec, Claude Code and free-form plans: a task is a section of one numbered series, such as "Phase N".
import { slugify } from '../../../system/text.ts';
import { parseItemLabel, parseLabel, parseNumbered } from './labels.ts';
import { unclearTask } from './missed-tasks.ts';
import type { Line } from './outline.ts';
import { checkboxesIn, type Sections, splitSections, type TaskSection, type TaskStart } from './sections.ts';
import { isCommentary, isNeverWorkUnit, isWorkUnit, purposeOf } from './vocabulary.ts';

/** The headings at one level that count with one word. */
interface Series {
  sections: TaskSection[];
  passedOver: Line[];
  word: string;
  hasCheckboxes: boolean;
  /** Compared element by element. */
  rank: number[];
}

/** `isDoubtful` is set where a list in the same file would be the likelier plan. */
export function readNumberedSections(
  lines: Line[],
  file: string,
): (Sections & { isDoubtful: boolean }) | undefined {
  const [best, next] = findSeries(lines).sort(byRank);
  const [first, rival] = [best?.sections[0], next?.sections[0]];
  if (!best || !first) return undefined;
  if (next && rival && byRank(best, next) === 0)
    throw unclearTask(
      file,
      rival.line,
      `starts a second series of work, beside that on line ${first.line.number}`,
    );

  const starts = best.hasCheckboxes
    ? [...best.sections, ...unnumberedSiblings(lines, best, first)]
    : best.sections;
  const hasChecklist = checkboxesIn(lines).some((line) => purposeOf(line) !== 'commentary');
  const isWeak =
    best.sections.length === 1 ||
    (!isWorkUnit(best.word) && hasChecklist && purposeOf(first.line) !== 'work');
  return {
    ...splitSections(lines, starts),
    passedOver: best.passedOver,
    isDoubtful: !best.hasCheckboxes && isWeak,
  };
}

function findSeries(lines: Line[]): Series[] {
  const groups = new Map<string, TaskSection[]>();
  let open: TaskSection[] = [];
  for (const [index, line] of lines.entries()) {
    const label = parseLabel(line, lines[index - 1]);
    const level = (line.heading ?? label)?.level;
    if (level) open = open.filter((section) => section.level < level);
    for (const section of open) section.lines.push(line);
    if (!label || isNeverWorkUnit(label.word)) continue;
    const section = { ...label, line, lines: [] };
    const key = `${label.level} ${label.word}`;
    if (!groups.get(key)?.push(section)) groups.set(key, [section]);
    open.push(section);
  }
  const all = [...groups.values()].flatMap((sections) => asSeries(sections) ?? []);
  const starts = new Set(all.flatMap(({ sections }) => sections.map(({ line }) => line)));
  return all.filter((series) => !isPartOfOthers(series, starts));
}

/** Steps that start again in each phase, or in each "Option N", are the parts of those. */
function isPartOfOthers({ sections }: Series, starts: Set<Line>): boolean {
  const parents = [...new Set(sections.map(({ line }) => line.parent))];
  const isUnit = (line?: Line) => line?.heading && (starts.has(line) || parseNumbered(line.heading)?.word);
  return !hasDistinctIds(sections) && parents.length > 1 && parents.every(isUnit);
}

function asSeries(all: TaskSection[]): Series | undefined {
  const [first] = all;
  // A lone level 1 heading is the plan's title.
  if (!first || (first.level === 1 && all.length === 1)) return undefined;
  const { word, level } = first;
  const isKnown = isWorkUnit(word);
  const checklists = all.filter(({ lines }) => checkboxesIn(lines).length > 0);
  // One checklist among a document's numbered chapters doesn't make them its work.
  const workLists = checklists.filter(({ title }) => !isCommentary(title));
  const hasCheckboxes = isKnown ? checklists.length > 0 : workLists.length * 2 >= all.length;
  const isUnderWork = purposeOf(first.line) === 'work';
  if (!isKnown && !hasCheckboxes) {
    // Bare numbers that begin midway are what is left of a document's outline.
    const beginsMidway = !word && Number.parseInt(first.id, 10) > 1;
    const areChapters = !isUnderWork && (beginsMidway || all.some(({ title }) => isCommentary(title)));
    if (all.length === 1 || areChapters || purposeOf(first.line) === 'commentary') return undefined;
  }
  if (!isKnown && word && all.length === 1) return undefined;

  // Spec Kit and OpenSpec keep all work in checkboxes. Other plans may repeat their phases in a summary.
  const isSpecKit = checklists.some(({ lines }) =>
    lines.some(({ item }) => item?.box && /^T\d/.test(item.text)),
  );
  const sections = hasCheckboxes && (isSpecKit || !word || !hasDistinctIds(all)) ? checklists : all;
  const merits = [hasCheckboxes, sections.length > 1, isKnown, hasDistinctIds(sections)];
  const passedOver = sections === all ? [] : all.filter(({ lines }) => checkboxesIn(lines).length === 0);
  return {
    sections,
    passedOver: passedOver.map(({ line }) => line),
    word,
    hasCheckboxes,
    rank: [...merits.map(Number), -level, Number(isUnderWork)],
  };
}

function hasDistinctIds(sections: TaskSection[]): boolean {
  return new Set(sections.map(({ id }) => id)).size === sections.length;
}

function byRank(a: Series, b: Series): number {
  return (
    a.rank.map((merit, index) => (b.rank[index] ?? 0) - merit).find((difference) => difference !== 0) ?? 0
  );
}

/** Sections such as "Final Phase: Polish", which have no number, but numbered checkboxes of their own. */
function unnumberedSiblings(lines: Line[], { sections, word }: Series, { level }: TaskStart): TaskStart[] {
  const idsIn = (within: Line[]) =>
    checkboxesIn(within).flatMap(({ item }) => parseItemLabel(item?.text ?? '').id ?? []);
  const covered = new Set(sections.flatMap((section) => idsIn(section.lines)));
  const numbered = new Set(sections.map(({ line }) => line));
  const siblings = lines.flatMap((line) => {
    if (line.heading?.level !== level) return [];
    const title = line.heading.text;
    return {
      line,
      level,
      word,
      title,
      id: slugify(title.split(':', 1).join()).slice(0, 30) || `line-${line.number}`,
    };
  });
  return splitSections(lines, siblings).tasks.filter(
    (section) => !numbered.has(section.line) && idsIn(section.lines).some((id) => !covered.has(id)),
  );
}
