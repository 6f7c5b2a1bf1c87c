// Reads the line that starts a task: its id, its title, and any mark that says that it is finished.
import type { Heading, Line } from './outline.ts';
import { isWorkUnit } from './vocabulary.ts';

export interface Title {
  title: string;
  /** How it is marked as finished, if it is. */
  mark?: 'struck' | 'tick-before' | 'tick-after';
}

export interface Label extends Title {
  /** What the number counts, in lower case, such as "phase". Empty for "2. Add the table". */
  word: string;
  id: string;
  /** A heading's level. Bold or plain text is deeper than any heading. */
  level: number;
}

export const BELOW_HEADINGS = 7;

const TICK = String.raw`(?:[✅✓✔☑]\uFE0F?|\[x\])`;
const LEADING_TICK = new RegExp(`^${TICK} ?`, 'iu');
// What may follow a tick or a struck title. After anything else, they are part of the title: "Show ✓ beside it".
const STATUS = 'done|completed?|finished|implemented|merged|moved|removed|obsolete|skipped|deferred|dropped';
const REMARK = String.raw`(?: ?[-–—].*| ?\([^()]*\)| ?[*_]{0,2}(?:${STATUS})\b.*)?`;
const TRAILING_TICK = new RegExp(String.raw` ?(?:[-–—] )?\(?${TICK}${REMARK}\)?$`, 'isu');
const STRUCK_TITLE = new RegExp(`^~~(?:(?!~~).)*~~${REMARK}$`, 'isu');

const DONE_TAG = /\[(?:done|completed?)\]|\((?:done|completed?)\)$/i;

const TASK_ID = String.raw`(?:[a-z]{0,2}\d[a-z\d]*|[a-z](?=:|\.\d))(?:[.-]\d[a-z\d]*|\.[a-z]\b)*`;
const TASK = new RegExp(String.raw`^(?<lead>[^\p{L}\p{N}]{0,12})task #?(?<id>${TASK_ID})(?<rest>.*)$`, 'isu');

const LEAD = String.raw`(?<lead>[^\p{L}\p{N}]{0,12}?(?:\[\w{1,12}\] [*_~]{0,4})?)`;
const NUMBER = String.raw`\d{1,3}[a-zA-Z]?(?:\.\d{1,3}[a-z]?){0,4}(?![a-zA-Z\d]|[-–.]\d)`;
const HAN_NUMBER = '[一二三四五六七八九十]{1,3}';
const SPELLED = String.raw`(?:[IVX]{1,4}|[A-Z]|[Oo]ne|[Tt]wo|[Tt]hree|[Ff]our|[Ff]ive|[Ss]ix|[Ss]even|[Ee]ight|[Nn]ine|[Tt]en)(?=$|[:.)*]| [-–—(])`;
const WORD = String.raw`[\p{L}\p{M}]{1,20}?`;
const LABELS = [
  `第 ?(?<id>\\d{1,3}|${HAN_NUMBER}) ?(?<word>阶段|階段|段階|部分|步)`,
  String.raw`(?<id>\d{1,3})(?<word>단계)`,
  `(?<word>(?:[Uu]ser )?${WORD})[ -]?#?(?<id>${NUMBER}|${HAN_NUMBER}(?!\\p{L}))`,
  `(?<word>${WORD}) (?<id>${SPELLED})`,
  `(?<id>${NUMBER}|${HAN_NUMBER}(?=、))`,
].map((label) => new RegExp(`^${LEAD}${label}(?<rest>.*)$`, 'su'));

const ITEM_LABEL =
  /^(?<lead>[^\p{L}\p{N}]{0,12})(?:(?:task|step) #?(?=\d)|(?=T\d|\d+\.\d|\d+[a-z]?[.:)]))(?<id>T?\d{1,4}[a-z]?(?:\.\d{1,3}[a-z]?){0,4})(?![a-z\d])(?<rest>.*)$/isu;

/** `## Task 3: Add the table`, at level 2 to 4. */
export function parseTaskHeading({ level, text }: Heading): Label | undefined {
  if (level < 2 || level > 4) return undefined;
  const normalized = text.replace(/\[x\](?=[ *_~]{0,6}task )/i, '✓');
  const { lead = '', id, rest = '' } = TASK.exec(normalized)?.groups ?? {};
  return id ? { word: 'task', id, level, ...parseTitle(lead, rest) } : undefined;
}

/** A numbered heading, or a line that stands in for one: `**Step 2: …**`, `##Step 2`, or `Step 2: …` after a blank line. */
export function parseLabel(line: Line, previous: Line | undefined): Label | undefined {
  if (line.heading) return parseNumbered(line.heading);
  if (line.literal || line.item) return undefined;
  const [start = '', hashes] = /^(#{1,6})\s?/.exec(line.text) ?? [];
  const standsOut = hashes || line.text.startsWith('**') || !previous?.text.trim() || previous.heading;
  if (!standsOut || /^[\s|>]/.test(line.text)) return undefined;
  const text = line.text.slice(start.length).trim().split(/\s+/).join(' ');
  const label = parseNumbered({ level: hashes?.length ?? BELOW_HEADINGS, text });
  // Prose, such as "Step 2 is slow", has nothing between the number and the next word.
  const isSetOff = /^[^:：]{1,30}\d[a-z]?\*{0,2}(?:$|[:：)]|\.(?!\d)| [-–—] )/.test(text);
  return label && isWorkUnit(label.word) && (hashes || isSetOff) ? label : undefined;
}

export function parseNumbered({ level, text: written }: Heading): Label | undefined {
  const text = written.replace(DONE_TAG, '✓');
  for (const pattern of LABELS) {
    const { lead = '', word = '', id, rest = '' } = pattern.exec(text)?.groups ?? {};
    if (!id) continue;
    const title = parseTitle(lead, rest.replace(/^ ?[：、]/, ':'));
    const parallel = lead.includes('[P]') ? '[P] ' : '';
    return { word: word.toLowerCase(), id, level, ...title, title: parallel + title.title };
  }
  return undefined;
}

/** A list item's text, which may start with `2.`, `2.1`, `T012` or `Task 2:`. */
export function parseItemLabel(written: string): Title & { id?: string } {
  const text = written.replace(DONE_TAG, '✓');
  const { lead = '', id, rest = text } = ITEM_LABEL.exec(text)?.groups ?? {};
  const { title, mark } = parseTitle(lead, rest);
  return { id, title: title.replaceAll('**', ''), mark };
}

/** `lead` is the punctuation before the id, and `rest` is all that follows it. */
function parseTitle(lead: string, rest: string): Title {
  // Bold that opens before the id closes somewhere in the rest.
  const marked = withoutSeparator(lead.includes('**') ? rest.replace('**', '') : rest);
  const unticked = withoutSeparator(marked.replace(LEADING_TICK, '').replace(TRAILING_TICK, ''));
  if (lead.includes('~~') || STRUCK_TITLE.test(unticked))
    return { title: withoutSeparator(unticked.replaceAll('~~', '')).trim(), mark: 'struck' };
  const isTickedBefore = new RegExp(TICK, 'iu').test(lead) || LEADING_TICK.test(marked);
  const mark = isTickedBefore ? 'tick-before' : unticked === marked ? undefined : 'tick-after';
  return { title: unticked.trim(), mark };
}

function withoutSeparator(text: string): string {
  return text.replace(/^ ?(?:[:.)–—]|-(?= ))? ?/, '');
}
