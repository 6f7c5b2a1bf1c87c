import type { PlanTask } from './plan.ts';

export interface Heading {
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

export function parseHeading(line: string): Heading | undefined {
  const [start, hashes] = /^ {0,3}(#{1,6})(?:[ \t]|$)/.exec(line) ?? [];
  if (!start || !hashes) return undefined;
  const words = line.slice(start.length).trim().split(/\s+/);
  if (/^#+$/.test(words.at(-1) ?? '')) words.pop();
  return { level: hashes.length, text: words.join(' ') };
}

export function parseTaskHeading({ level, text }: Heading): Omit<PlanTask, 'body'> | undefined {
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
export function resemblesTask({ text }: Heading): boolean {
  return /^[^\p{L}]{0,12}task(?: \S{1,8})?:/iu.test(text);
}

function withoutSeparator(text: string): string {
  return text.replace(/^ ?(?:[:.)–—]|-(?= ))? ?/, '');
}

export function isScenarioHeading({ level, text }: Heading): boolean {
  if (level !== 2 && level !== 3) return false;
  const words = text.toLowerCase().replace(/end[- ]to[- ]end/g, 'e2e');
  const purpose = /\b(tests?|testing|scenarios?|validation|verification|checks?|acceptance)\b/;
  return /\be2e\b/.test(words) && (purpose.test(words) || /^\W*e2e\W*$/.test(words));
}
