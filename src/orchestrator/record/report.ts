import { plural } from '../../system/text.ts';
import { dollars, duration, shortCommit } from './format.ts';
import { type Attempt, nameOf, PROOF, type Run, SCENARIO, type Task } from './run.ts';
import { type RunSummary, summarize, summarizeTask, type TaskSummary } from './summary.ts';

/** A run in Markdown, for a pull request. It holds no program's output and no path of this machine. */
export function renderReport(record: Run): string {
  const run = summarize(record);
  const completed = run.tasks.filter((task) => task.status === 'completed').length;
  const cost = `${run.costEstimated ? 'about ' : ''}${dollars(run.costUsd)}`;
  const blocks = [
    `# ${escapeMarkdown(run.title)}`,
    `**Run ${run.status}.** ${completed} of ${plural(run.tasks.length, 'task')} completed on ${code(run.branch)}, ` +
      `from ${shortCommit(run.base)}, in ${duration(run.durationMs)}, for ${cost}.`,
    [
      '| Task | Status | Commit | Verified by | Attempts | Time | Cost |',
      '|---|---|---|---|--:|--:|--:|',
      ...record.tasks.map(row),
    ].join('\n'),
    '## Verification',
    ...verification(record),
    scenarioResult(run),
    proofResult(record),
    ...warnings(run, record),
    ...record.tasks.map(summarizeTask).flatMap(details),
  ];
  return `${blocks.join('\n\n')}\n`;
}

function row(record: Task): string {
  const task = summarizeTask(record);
  const checks = record.attempts.findLast(hasPassed)?.verification?.checks ?? [];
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

/** `checks:` can be edited during a run, so the commits are grouped by the checks that they passed. */
function verification({ tasks }: Run): string[] {
  const groups = new Map<string, string[]>();
  for (const task of tasks) {
    for (const { commit, verification } of task.attempts.filter(hasPassed)) {
      const list = verification?.checks.map((check) => `- ${code(check)}`).join('\n') ?? '';
      const checked = commit ?? verification?.commit;
      const name = `${nameOf(task)} (${checked ? shortCommit(checked) : 'no commit'})`;
      groups.set(list, [...(groups.get(list) ?? []), name]);
    }
  }
  if (groups.size === 0) return ['No work has passed verification.'];
  const passes = [...groups].map(([list, names]) => {
    const gate = `For ${names.join(', ')}, the stack was brought up from that code and passed the gate`;
    return list
      ? `${gate}, and these checks passed:\n\n${list}`
      : `${gate}. **Only the gate was verified:** no \`checks:\` of \`ktrdr.yaml\` applied, so no tests were run.`;
  });
  return [...passes, 'Any commit that an agent made on the way to these was not verified on its own.'];
}

function proofResult({ tasks, startingData, leftOut }: Run): string {
  const proof = tasks.find(({ kind, status }) => kind === 'proof' && status === 'completed');
  const { commit, packages = [] } = proof?.attempts.at(-1)?.verification ?? {};
  if (!commit) return 'The branch **has not passed** a proof from scratch.';
  const gaps = leftOut ? `, except ${leftOut.map(code).join(', ')}` : '';
  const data = startingData ? `the data that the run started with${gaps}` : 'no data';
  const copied =
    packages.length > 0 ? ` The installed packages in ${packages.map(code).join(', ')} were copied in.` : '';
  return `The proof from scratch used a clean checkout of ${shortCommit(commit)}, images built from it, and ${data}.${copied}`;
}

function warnings(run: RunSummary, { tasks }: Run): string[] {
  const all = [
    ...run.warnings,
    ...tasks.flatMap((task) => task.warnings?.map((text) => `${nameOf(task)}: ${text}`) ?? []),
  ];
  return all.length > 0 ? ['## Warnings', all.map((text) => `- ${escapeMarkdown(text)}`).join('\n')] : [];
}

function hasPassed({ outcome }: Attempt): boolean {
  return outcome === 'passed';
}

function scenarioResult({ e2e }: RunSummary): string {
  if (!e2e) return 'The plan has no E2E scenario.';
  return e2e.status === 'completed'
    ? 'The E2E scenario was run by a fresh agent, which reported that it passed.'
    : 'The E2E scenario **has not passed**.';
}

function details(task: TaskSummary): string[] {
  const blocks = [
    task.summary?.split('\n').map((line) => `> ${escapeMarkdown(line)}`.trimEnd()),
    task.failures.map((failure) => `- Failed attempt: ${escapeMarkdown(failure)}`),
  ].flatMap((lines) => lines?.join('\n') || []);
  return blocks.length > 0 ? [`## ${heading(task)}`, ...blocks] : [];
}

function heading(task: TaskSummary): string {
  return [SCENARIO, PROOF].includes(task.id)
    ? nameOf(task)
    : `${nameOf(task)}: ${escapeMarkdown(task.title)}`;
}

/** An agent's text must not become a table cell, an image, a tag or a mention in a pull request. */
function escapeMarkdown(text: string): string {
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
