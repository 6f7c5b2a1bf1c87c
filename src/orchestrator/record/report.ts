import { homedir } from 'node:os';
import type { Commit } from '../../git/commits.ts';
import type { DiffFile } from '../../git/diff.ts';
import { maskAll } from '../../sandbox/trust/secrets/mask.ts';
import { plural } from '../../system/text.ts';
import { describeBase, dollars, duration, lineCounts, shortCommit, truncate } from './format.ts';
import { bullets, code, codeBlock, escapeMarkdown, folded, quote, section } from './markdown.ts';
import { type Attempt, findingsOf, nameOf, type Run, type Task } from './run.ts';
import { type RunSummary, summarize, summarizeTask } from './summary.ts';

const LISTED_FILES = 12;
const OUTPUT_CHARS = 3000;
/** GitHub takes 65,536 characters in a pull request's description. */
const ALL_OUTPUT_CHARS = 24_000;

/** What git says of a run's branch. */
export interface BranchChanges {
  files: DiffFile[];
  /** The commits that the run didn't make. */
  others: Commit[];
}

/** A run in Markdown, for a pull request. */
export function renderReport(given: Run, changes?: BranchChanges, mask = (text: string) => text): string {
  // This comes first, since a secret that has been escaped or cut is no longer recognised.
  const hide = (text: string) => withoutLocalPaths(mask(text), given);
  const { record, run, branch } = maskAll({ record: given, run: summarize(given), branch: changes }, hide);
  const completed = run.tasks.filter((task) => task.status === 'completed').length;
  const blocks = [
    `# ${escapeMarkdown(run.title)}`,
    `**Run ${run.paused ? 'paused' : run.status}.** ${completed} of ${plural(run.tasks.length, 'task')} completed ` +
      `on ${code(run.branch)}, from ${escapeMarkdown(describeBase(run))}.${branch ? ` ${size(branch.files)}` : ''}`,
    ...section('## Assumptions', bullets(run.assumptions.map(assumption))),
    ...section('## What changed', ...record.tasks.flatMap(work), ...othersWork(branch?.others ?? [])),
    ...section('## What was checked', proofResult(record), ...verification(record), scenarioResult(record)),
    ...section('## Review', ...reviewResult(record)),
    ...section('## Decisions by a person', bullets(record.tasks.flatMap(decisions))),
    ...section('## Warnings', bullets(warnings(run, record).map(escapeMarkdown))),
    ...failedAttempts(record),
    ...folded('Attempts, time and cost', total(run), table(record)),
  ];
  return `${blocks.join('\n\n')}\n`;
}

function withoutLocalPaths(text: string, { sandbox }: Run): string {
  const inSandbox = text.replaceAll(`${sandbox.path}/`, '').replaceAll(sandbox.path, '.');
  return inSandbox.replaceAll(`${homedir()}/`, '~/');
}

function size(files: DiffFile[]): string {
  return `${plural(files.length, 'file')} changed, ${lineCounts(files)}.`;
}

function work(task: Task): string[] {
  const done = task.attempts.filter(
    (attempt) => hasPassed(attempt) && (attempt.role === 'task' || attempt.role === 'fix'),
  );
  if (task.kind !== 'task' && done.length === 0) return [];
  const title = task.kind === 'task' ? heading(task) : `Fixes after the ${nameOf(task)}`;
  const state = task.status === 'skipped' ? '**Skipped.**' : '**Not finished.**';
  const isOpen = task.kind === 'task' && task.status !== 'completed';
  return section(
    `### ${title}`,
    ...done.flatMap(({ summary = '', commit, files = [] }) => {
      const more = files.length > LISTED_FILES ? ` and ${files.length - LISTED_FILES} more` : '';
      const list = `${files.slice(0, LISTED_FILES).map(code).join(', ')}${more}` || 'No change to the code';
      return [quote(summary), commit ? `${shortCommit(commit)}: ${list}` : list];
    }),
    isOpen ? `${state}${task.shelf ? ` Its work is in ${code(task.shelf.ref)}.` : ''}` : '',
  );
}

function othersWork(commits: Commit[]): string[] {
  const entries = commits.map(({ id, subject }) => `${shortCommit(id)}: ${escapeMarkdown(subject)}`);
  return section('### Other commits', bullets(entries));
}

function proofResult({ tasks, startingData, leftOut }: Run): string {
  const proof = proofOf(tasks);
  if (!proof?.commit) return 'The branch **has not passed** a proof from scratch.';
  const { commit, checks, packages = [] } = proof;
  const gaps = leftOut ? `, except ${leftOut.map(code).join(', ')}` : '';
  const copied =
    packages.length > 0 ? ` The installed packages in ${packages.map(code).join(', ')} were copied in.` : '';
  return (
    `The proof from scratch used a clean checkout of ${shortCommit(commit)}, images built from it, and ` +
    `${startingData ? `the data that the run started with${gaps}` : 'no data'}.${copied} Its stack passed the gate${checksPassed(checks)}`
  );
}

function proofOf(tasks: Task[]): Attempt['verification'] {
  return tasks.find(({ kind, status }) => kind === 'proof' && status === 'completed')?.attempts.at(-1)
    ?.verification;
}

/** `checks:` can be edited during a run, so the commits are grouped by the checks that they passed. */
function verification({ tasks }: Run): string[] {
  const groups = new Map<string, string[]>();
  for (const task of tasks) {
    for (const { role, commit, original, verification } of task.attempts.filter(hasPassed)) {
      if (!verification || role === 'proof' || role === 'scenario') continue;
      const checked = original
        ? `as ${shortCommit(original)}, before it was rewritten`
        : commit && shortCommit(commit);
      const result = checksPassed(verification.checks);
      groups.set(result, [...(groups.get(result) ?? []), `${nameOf(task)} (${checked ?? 'no commit'})`]);
    }
  }
  if (groups.size === 0) return ['No work has passed verification.'];
  const ofProof = checksPassed(proofOf(tasks)?.checks ?? []);
  const passes = [...groups].map(([result, names]) => {
    const checks =
      proofOf(tasks)?.checks.length && result === ofProof ? ', and the same checks passed.' : result;
    return `For ${names.join(', ')}, the stack was brought up from that code and passed the gate${checks}`;
  });
  return [...passes, 'Any commit that an agent made on the way to these was not verified on its own.'];
}

function checksPassed(checks: string[]): string {
  return checks.length > 0
    ? `, and these checks passed:\n\n${bullets(checks.map(code))}`
    : '. **Only the gate was verified:** no `checks:` of `ktrdr.yaml` applied, so no tests were run.';
}

function scenarioResult({ tasks }: Run): string {
  const scenario = tasks.find(({ kind }) => kind === 'scenario');
  if (!scenario) return 'The plan has no E2E scenario.';
  if (scenario.status !== 'completed') return 'The E2E scenario **has not passed**.';
  return `The E2E scenario was run by a fresh agent, which reported that it passed.${staleness(scenario.attempts.at(-1), tasks)}`;
}

function staleness(attempt: Attempt | undefined, tasks: Task[]): string {
  const proven = proofOf(tasks)?.tree;
  return proven && attempt?.tree && attempt.tree !== proven ? ' **The branch has changed since.**' : '';
}

function reviewResult({ tasks }: Run): string[] {
  const task = tasks.find(({ kind }) => kind === 'review');
  if (!task) return [];
  if (task.status !== 'completed') return ['The review **was not finished**.'];
  const last = task.attempts.findLast(({ role }) => role === 'review');
  const opening = 'A fresh agent read the diff against the plan';
  const findings = findingsOf(task);
  if (!findings)
    return [`${opening}, and found nothing to fix.${staleness(last, tasks)}`, quote(last?.summary ?? '')];
  const reply = task.attempts.at(-1)?.role === 'fix' ? task.attempts.at(-1)?.summary : undefined;
  return [
    `${opening}. **These findings are open:**`,
    quote(findings),
    ...section('The agent that was to fix them said:', quote(reply ?? '')),
  ];
}

function assumption({ taskId, question, answer }: RunSummary['assumptions'][number]): string {
  return `${escapeMarkdown(`${nameOf({ id: taskId })}: ${question}`)} **Assumed:** ${escapeMarkdown(answer)}`;
}

function decisions(task: Task): string[] {
  const answers = task.attempts.flatMap(({ question, answer, assumed }) =>
    answer && !assumed ? `${question ? `${question.text} → ` : ''}${answer}` : [],
  );
  const advice = task.advice?.map(({ text }) => text) ?? [];
  return [...answers, ...advice].map((text) => escapeMarkdown(`${nameOf(task)}: ${text}`));
}

function warnings(run: RunSummary, { tasks }: Run): string[] {
  return [
    ...run.warnings,
    ...tasks.flatMap((task) => task.warnings?.map((text) => `${nameOf(task)}: ${text}`) ?? []),
  ];
}

function failedAttempts({ tasks }: Run): string[] {
  const failures = tasks.flatMap((task) =>
    task.attempts.flatMap(({ failure }, index) => (failure ? { task, number: index + 1, ...failure } : [])),
  );
  const limit = Math.min(OUTPUT_CHARS, ALL_OUTPUT_CHARS / failures.length);
  return folded(
    plural(failures.length, 'failed attempt'),
    ...failures.flatMap(({ task, number, headline, output = '' }) => [
      `**${escapeMarkdown(nameOf(task))}, attempt ${number}:** ${escapeMarkdown(headline)}`,
      output.trim() && codeBlock(truncate(output.trim(), limit)),
    ]),
  );
}

function total({ id, costEstimated, costUsd, durationMs }: RunSummary): string {
  return `The attempts of run ${code(id)} took ${duration(durationMs)} in all, and cost ${costEstimated ? 'about ' : ''}${dollars(costUsd)}.`;
}

function table({ tasks }: Run): string {
  const head = [
    '| Task | Status | Commit | Verified by | Attempts | Time | Cost |',
    '|---|---|---|---|--:|--:|--:|',
  ];
  return [...head, ...tasks.map(row)].join('\n');
}

function row(record: Task): string {
  const task = summarizeTask(record);
  const checks = record.attempts.findLast(hasPassed)?.verification?.checks;
  const verifiedBy = checks?.length ? `gate, ${plural(checks.length, 'check')}` : 'gate only';
  const cells = [
    heading(record),
    task.status,
    task.commit ? shortCommit(task.commit) : '',
    task.status === 'completed' && checks ? verifiedBy : '',
    task.attempts,
    duration(task.durationMs),
    dollars(task.costUsd),
  ];
  return `| ${cells.join(' | ')} |`;
}

function heading(task: Task): string {
  return escapeMarkdown(task.kind === 'task' ? `${nameOf(task)}: ${task.title}` : nameOf(task));
}

function hasPassed({ outcome }: Attempt): boolean {
  return outcome === 'passed';
}
