import type { Title } from './labels.ts';
import { checkboxesIn, isOpenCheckbox, type TaskSection } from './sections.ts';

/** What comes before a heading's or an item's text, that text, and any closing hashes. */
const PARTS = /^(\s*(?:#{1,6}\s?|(?:[-*+]|\d{1,9}[.)])\s)?)(.*?)((?: #+)?[ \t]{0,9})$/s;

/** Ticks a task's checkboxes. A task that has none gets the mark that the plan's finished tasks have. */
export function tickSection(texts: string[], task: TaskSection, all: TaskSection[]): string {
  const ticked = [...texts];
  const { line } = task;
  const boxes = checkboxesIn([line, ...task.lines]);
  for (const { number, text } of boxes.filter(isOpenCheckbox))
    ticked[number - 1] = text.replace(/\[.?\]/, '[x]');

  if (!line.item && /^[^\p{L}]*\[ \]/u.test(line.text))
    ticked[line.number - 1] = line.text.replace('[ ]', '[x]');
  else if (boxes.length === 0 || (line.item && !line.item.box)) {
    const model = all.find(({ mark }) => mark);
    const tick = /[✅✓✔☑]\uFE0F?|\[x\]/iu.exec(model?.line.text ?? '')?.[0] ?? '✅';
    const [, before, text = '', after] = PARTS.exec(line.text) ?? [];
    // Bold text only stands in for a heading at the start of its line.
    const mark = line.heading || line.item ? model?.mark : 'tick-after';
    ticked[line.number - 1] = `${before}${withMark(text, mark, tick)}${after}`;
  }
  return ticked.join('\n');
}

function withMark(text: string, mark: Title['mark'], tick: string): string {
  if (mark === 'struck' && !text.includes('~~')) return `~~${text}~~`;
  return mark === 'tick-after' ? `${text} ${tick}` : `${tick} ${text}`;
}
