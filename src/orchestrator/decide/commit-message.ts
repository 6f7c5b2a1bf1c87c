import { labelOf, nameOf, type Run, type Task } from '../record/run.ts';

/** How a repository words its commits: `commit.message`, Conventional Commits, or neither. */
export type CommitStyle = { template: string } | 'conventional' | 'plain';

const CONVENTIONAL = /^(feat|fix|docs|style|refactor|perf|test|build|ci|chore|revert)(\([^()]+\))?!?: \S/;
/** Neither git's own subjects nor our plain ones say anything about the repository's habits. */
const NOT_A_HABIT = /^(Task \S+: |Revert "|(fixup|squash)! |Initial commit$)/;
/** commitlint's limit for the header and for each line of the body. */
const LINE_CHARS = 100;
const BODY_WIDTH = 72;

const TYPES: [type: string, title: RegExp][] = [
  ['fix', /^(fix|repair|correct|resolve|prevent)\b/i],
  ['docs', /^(document\b|(add|write|update) (the )?(docs|documentation|readme|changelog)\b)/i],
  ['test', /^(test|verify|(add|write|update)( \w+){0,2} tests)\b/i],
  ['refactor', /^(refactor|rename|extract|simplify|restructure|clean ?up)\b/i],
  ['perf', /^(optimi[sz]e|speed up)\b/i],
  ['chore', /^(bump|upgrade)\b/i],
];

const FIX_TITLES = {
  review: "Fix the review's findings",
  scenario: 'Fix the E2E scenario',
  proof: 'Make the branch work in a clean checkout',
};

export function commitStyle(template: string | undefined, recentSubjects: string[]): CommitStyle {
  if (template !== undefined) return { template };
  const subjects = recentSubjects.filter((subject) => !NOT_A_HABIT.test(subject));
  const conventional = subjects.filter((subject) => CONVENTIONAL.test(subject));
  return conventional.length > subjects.length / 2 ? 'conventional' : 'plain';
}

export function commitMessage(style: CommitStyle, run: Run, task: Task, summary = ''): string {
  const isRevision = task.kind === 'task' && task.attempts.some(({ outcome }) => outcome === 'passed');
  const title =
    task.kind === 'task' ? `${task.title}${isRevision ? ' (revised)' : ''}` : FIX_TITLES[task.kind];
  const subject = subjectOf(style, run, task, title);
  const trailers = [`Plan: ${run.plan.title}`, `Task: ${labelOf(task)}`, `Run: ${run.id}`];
  const body = style === 'plain' ? summary : summary.split('\n').map(wrap).join('\n');
  const parts = [subject, body, trailers.map((line) => shorten(line)).join('\n')];
  return parts
    .filter(Boolean)
    .join('\n\n')
    .replace(/[^\P{Cc}\t\n]/gu, '');
}

function subjectOf(style: CommitStyle, run: Run, task: Task, title: string): string {
  if (style === 'plain') return task.kind === 'task' ? `${nameOf(task)}: ${title}` : title;
  const ownType = CONVENTIONAL.exec(title)?.[1];
  const guessed = task.kind === 'task' ? TYPES.find(([, words]) => words.test(title))?.[0] : 'fix';
  const type = ownType ?? guessed ?? 'feat';
  if (style === 'conventional') {
    // A name such as "API" or "GitHub" keeps its capital.
    const description = title.replace(/^\p{Lu}(?=\p{Ll}*(\s|$))/u, (first) => first.toLowerCase());
    return shorten((ownType ? title : `${type}: ${description}`).replace(/\.+$/, ''));
  }
  const values: Record<string, string> = { title, type, id: labelOf(task), plan: run.plan.title };
  return style.template.replace(/\{(title|type|id|plan)\}/g, (_, name: string) => values[name] ?? '');
}

function shorten(line: string): string {
  return line.length > LINE_CHARS ? `${line.slice(0, LINE_CHARS - 1).trimEnd()}…` : line;
}

/** Breaks at spaces, so a long URL stays whole. */
function wrap(line: string): string {
  return line.replace(new RegExp(`(?=.{${BODY_WIDTH + 1}})(.{1,${BODY_WIDTH}}|\\S+) +`, 'gy'), '$1\n');
}
