import { plural } from '../../system/text.ts';
import { dollars, duration, shortCommit } from './format.ts';
import { nameOf, SCENARIO } from './run.ts';
import type { RunSummary, TaskSummary } from './summary.ts';

/** A run in Markdown, for a pull request. It holds no program's output and no path of this machine. */
export function renderReport(run: RunSummary): string {
  const tasks = [...run.tasks, ...(run.e2e ? [run.e2e] : [])];
  const completed = run.tasks.filter((task) => task.status === 'completed').length;
  const cost = `${run.costEstimated ? 'about ' : ''}${dollars(run.costUsd)}`;
  const blocks = [
    `# ${plain(run.title)}`,
    `**Run ${run.status}.** ${completed} of ${plural(run.tasks.length, 'task')} completed on ${code(run.branch)}, ` +
      `from ${shortCommit(run.base)}, in ${duration(run.durationMs)}, for ${cost}.`,
    [
      '| Task | Status | Commit | Verified by | Attempts | Time | Cost |',
      '|---|---|---|---|--:|--:|--:|',
      ...tasks.map((task) => row(task, run)),
    ].join('\n'),
    '## Verification',
    ...verification(run),
    ...tasks.flatMap(account),
  ];
  return `${blocks.join('\n\n')}\n`;
}

function row(task: TaskSummary, { checks }: RunSummary): string {
  const verifiedBy = checks.length > 0 ? `gate, ${plural(checks.length, 'check')}` : 'gate only';
  const cells = [
    heading(task),
    task.status,
    task.commit ? shortCommit(task.commit) : '',
    task.status === 'completed' ? verifiedBy : '',
    task.attempts,
    duration(task.durationMs),
    dollars(task.costUsd),
  ];
  return `| ${cells.join(' | ')} |`;
}

function verification({ checks, e2e }: RunSummary): string[] {
  const gate = 'Before each commit, the stack was brought up from that code and passed the gate';
  const checked =
    checks.length > 0
      ? [`${gate}, and these checks passed:`, checks.map((check) => `- ${code(check)}`).join('\n')]
      : [`${gate}. **Only the gate was verified:** \`ktrdr.yaml\` has no \`checks:\`, so no tests were run.`];
  if (!e2e) return [...checked, 'The plan has no E2E scenario.'];
  const scenario =
    e2e.status === 'completed'
      ? 'was run by a fresh agent, which reported that it passed'
      : '**has not passed**';
  return [...checked, `The E2E scenario ${scenario}.`];
}

function account(task: TaskSummary): string[] {
  const blocks = [
    task.summary?.split('\n').map((line) => `> ${plain(line)}`.trimEnd()),
    task.failures.map((failure) => `- Failed attempt: ${plain(failure)}`),
  ].flatMap((lines) => lines?.join('\n') || []);
  return blocks.length > 0 ? [`## ${heading(task)}`, ...blocks] : [];
}

function heading(task: TaskSummary): string {
  return task.id === SCENARIO ? nameOf(task) : `${nameOf(task)}: ${plain(task.title)}`;
}

/** An agent's words must not become a table's cell, an image, a tag or a mention in a pull request. */
function plain(text: string): string {
  return text
    .replace(/\p{Cc}/gu, ' ')
    .replace(/[\\`*_[\]<>|#~]/g, '\\$&')
    .replace(/@(?=\w)/g, '@\u200B');
}

function code(text: string): string {
  const longest = Math.max(0, ...(text.match(/`+/g) ?? []).map((run) => run.length));
  const [ticks, pad] = ['`'.repeat(longest + 1), longest > 0 ? ' ' : ''];
  return `${ticks}${pad}${text.trim().replace(/\n/g, '; ')}${pad}${ticks}`;
}
