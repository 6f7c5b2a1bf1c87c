import type { PlanTask } from './plan.ts';

export interface Line {
  /** Counted from 1, in the file. */
  number: number;
  text: string;
  literal: boolean;
}

export interface TaskSection extends Omit<PlanTask, 'body'> {
  line: number;
  lines: Line[];
}

interface Sections {
  title?: string;
  tasks: TaskSection[];
  scenario: Line[];
  background: Line[];
  /** Headings that look like tasks, and aren't. */
  nearMisses: Line[];
}

/** Assigns each line to a task, the scenario or the background. A section ends at a heading no deeper than its own. */
export function splitSections(lines: Line[]): Sections {
  const sections: Sections = { tasks: [], scenario: [], background: [], nearMisses: [] };
  const headings = lines.map((line) => (line.literal ? undefined : parseHeading(line.text)));
  const closing = closingScenario(headings);
  let open: { level: number; lines: Line[] } | undefined;

  for (const [index, line] of lines.entries()) {
    const heading = headings[index];
    const task = heading && parseTaskHeading(heading);
    if (heading && open && heading.level <= open.level) open = undefined;
    if (heading && !task && resemblesTask(heading)) sections.nearMisses.push(line);
    if (task) {
      open = { level: heading.level, lines: [] };
      sections.tasks.push({ ...task, line: line.number, lines: open.lines });
    } else if (heading && isScenarioHeading(heading) && (!open || index === closing)) {
      open = { level: heading.level, lines: sections.scenario };
    } else if (heading?.level === 1 && sections.title === undefined && sections.tasks.length === 0) {
      sections.title = heading.text;
    } else {
      (open?.lines ?? sections.background).push(line);
    }
  }
  return sections;
}

/** An E2E heading under a task is that task's own, unless it is the only one and no task follows it. */
function closingScenario(headings: (Heading | undefined)[]): number | undefined {
  const lastTask = headings.findLastIndex((heading) => heading && parseTaskHeading(heading));
  const scenarios = headings.flatMap((heading, index) =>
    heading && isScenarioHeading(heading) && !parseTaskHeading(heading) ? [index] : [],
  );
  return scenarios.length === 1 ? scenarios.find((index) => index > lastTask) : undefined;
}

/** The text of a section, without the blank lines and rules that set it apart from its neighbours. */
export function textOf(lines: Line[]): string {
  const hasContent = ({ text }: Line) => !/^(-{3,}|\*{3,}|_{3,}|)$/.test(text.trim());
  const content = lines.slice(Math.max(0, lines.findIndex(hasContent)), lines.findLastIndex(hasContent) + 1);
  return content.map((line) => line.text).join('\n');
}

const FIELD = /^ {0,3}(?:[-*>] )?\*\*([^*:]{1,40})(?::\*\*|\*\*:)/;
const NOT_A_NAME = /^(tbd|tba|todo|none|n\/a|na|same|current|any|head)$/i;

/** The value of `**Name:**` or `**Name**:`, to the end of its paragraph. */
export function fieldValue(lines: Line[], name: string): string | undefined {
  const at = lines.findIndex((line) => !line.literal && FIELD.exec(line.text)?.[1]?.toLowerCase() === name);
  if (at === -1) return undefined;
  const value: string[] = [];
  for (const [index, { text, literal }] of lines.slice(at).entries()) {
    if (index > 0 && (literal || FIELD.test(text) || /^(#|---)/.test(text))) break;
    const words = text.replace(FIELD, '').trim();
    if (words) value.push(words);
    else if (value.length > 0) break;
  }
  return value.join('\n') || undefined;
}

/** The branch that a `Branch` field names. Prose such as "same as the last milestone" names none. */
export function branchIn(value: string): string | undefined {
  const [firstLine = ''] = value.split('\n');
  const name = (/^`([^`]+)`/.exec(firstLine) ?? /^(\S+)(?: [-–—(].*)?$/.exec(firstLine))?.[1];
  return name && isBranchName(name) && !NOT_A_NAME.test(name) ? name : undefined;
}

/** Stricter than git, which would also take a placeholder such as `feature/<name>`. */
function isBranchName(name: string): boolean {
  const isPart = (part: string) =>
    /^[\p{L}\p{N}_][\p{L}\p{N}_.+#@-]*$/u.test(part) && !/\.\.|\.$|\.lock$/.test(part);
  return name.split('/').every(isPart);
}

interface Heading {
  level: number;
  text: string;
}

const TICK = String.raw`(?:[✅✓✔☑]\uFE0F?|\[x\])`;
const ID = String.raw`(?:[a-z]{0,2}\d[a-z\d]*|[a-z](?=:|\.\d))(?:[.-]\d[a-z\d]*|\.[a-z]\b)*`;
const TASK = new RegExp(String.raw`^(?<lead>[^\p{L}\p{N}]{0,12})task #?(?<id>${ID})(?<rest>.*)$`, 'isu');
const LEADING_TICK = new RegExp(`^${TICK} ?`, 'iu');
// What may follow a tick or a struck title. After anything else, they are part of the title: "Show ✓ beside it".
const STATUS = 'done|completed?|finished|implemented|merged|moved|removed|obsolete|skipped|deferred|dropped';
const REMARK = String.raw`(?: ?[-–—].*| ?\([^()]*\)| ?[*_]{0,2}(?:${STATUS})\b.*)?`;
const TRAILING_TICK = new RegExp(String.raw` ?(?:[-–—] )?\(?${TICK}${REMARK}\)?$`, 'isu');
const STRUCK_TITLE = new RegExp(`^~~(?:(?!~~).)*~~${REMARK}$`, 'isu');

function parseHeading(line: string): Heading | undefined {
  const [start, hashes] = /^ {0,3}(#{1,6})(?:[ \t]|$)/.exec(line) ?? [];
  if (!start || !hashes) return undefined;
  const words = line.slice(start.length).trim().split(/\s+/);
  if (/^#+$/.test(words.at(-1) ?? '')) words.pop();
  return { level: hashes.length, text: words.join(' ') };
}

function parseTaskHeading({ level, text }: Heading): Omit<PlanTask, 'body'> | undefined {
  if (level < 2 || level > 4) return undefined;
  const normalized = text.replace(/\[x\](?=[ *_~]{0,6}task )/i, '✓');
  const { lead = '', id, rest = '' } = TASK.exec(normalized)?.groups ?? {};
  if (!id) return undefined;
  // Bold that opens before "Task" closes somewhere in the rest.
  const marked = withoutSeparator(lead.includes('**') ? rest.replace('**', '') : rest);
  const unticked = withoutSeparator(marked.replace(LEADING_TICK, '').replace(TRAILING_TICK, ''));
  const struck = lead.includes('~~') || STRUCK_TITLE.test(unticked);
  const ticked = new RegExp(TICK, 'u').test(lead) || unticked !== marked;
  const title = struck ? withoutSeparator(unticked.replaceAll('~~', '')) : unticked;
  return { id, title: title.trim(), done: struck || ticked };
}

/** Whether a heading that is not a task was probably meant as one: "Task One: …", or "##### Task 3: …". */
function resemblesTask({ text }: Heading): boolean {
  return /^[^\p{L}]{0,12}task(?: \S{1,8})?:/iu.test(text);
}

function withoutSeparator(text: string): string {
  return text.replace(/^ ?(?:[:.)–—]|-(?= ))? ?/, '');
}

function isScenarioHeading({ level, text }: Heading): boolean {
  if (level !== 2 && level !== 3) return false;
  const words = text.toLowerCase().replace(/end[- ]to[- ]end/g, 'e2e');
  const purpose = /\b(tests?|testing|scenarios?|validation|verification|checks?|acceptance)\b/;
  return /\be2e\b/.test(words) && (purpose.test(words) || /^\W*e2e\W*$/.test(words));
}
