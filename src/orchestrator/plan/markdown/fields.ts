import { type DraftTask, PREVIOUS } from '../plan.ts';
import type { Line } from './outline.ts';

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

const DEPENDS_ON = /^\s*(?:[-*+>] )?[*_]{0,2}depends on(?::[*_]{0,2}|[*_]{1,2}:)/i;
const ID = String.raw`#?([a-z]{0,2}\d[a-z\d]*(?:\.[a-z\d]+)*|[a-z]\b)`;
const REFERENCE = new RegExp(
  String.raw`^(?:(\p{L}+) )?${ID}(?:(-|–| (?:to|through|[-–]) )${ID})?(.*)$`,
  'iu',
);

/** What a task's `**Depends on:**` names, on its line or in a list below. Prose stands for the task before. */
export function dependenciesIn(lines: Line[], ids: Set<string>, word: string): DraftTask['needs'] {
  const at = lines.findIndex(({ text, literal }) => !literal && DEPENDS_ON.test(text));
  if (at === -1) return undefined;
  const values = [lines[at]?.text.replace(DEPENDS_ON, '').trim() ?? ''];
  for (let next = at + 1; !values[0] && lines[next]?.item && !lines[next]?.item?.box; next++)
    values.push(lines[next]?.item?.text ?? '');
  const value = values
    .filter(Boolean)
    .join(',')
    .replace(/\([^()]*\)|[*_`[\]]/g, '')
    .trim();
  if (/^(none|nothing|n\/a)\b|^[-–—]$/i.test(value)) return [];

  const parts = value.split(/[,;&+]|\band\b/i).map((part) => part.trim());
  return parts.flatMap((part, index): NonNullable<DraftTask['needs']> => {
    if (part === '' && index > 0) return [];
    const [, noun, from, dash, to, rest = ''] = REFERENCE.exec(part) ?? [];
    const unit = noun?.toLowerCase().replace(/s$/, '');
    const namesTask = unit ? unit === 'task' || unit === (word || 'step') : /^\.?$|^(:| [-–—]) /.test(rest);
    if (!from || !namesTask) return [PREVIOUS];
    if (!to) return [from];
    return ids.has(`${from}${dash}${to}`) ? [`${from}${dash}${to}`] : [{ from, to }];
  });
}
