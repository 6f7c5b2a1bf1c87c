import type { Line } from './sections.ts';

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
