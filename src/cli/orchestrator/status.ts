import { numberedOptions, readAnswer } from '../../orchestrator/decide/typed-answer.ts';
import {
  describeBase,
  dollars,
  duration,
  firstLine,
  shortCommit,
  truncate,
} from '../../orchestrator/record/format.ts';
import { type Escalation, isFinished, labelOf, nameOf } from '../../orchestrator/record/run.ts';
import type { RunSummary, TaskSummary } from '../../orchestrator/record/summary.ts';
import { listRuns } from '../../orchestrator/status.ts';
import { listRemoteWork } from '../../remote/list.ts';
import { runStatus } from '../../remote/run-status.ts';
import { shellWord } from '../../system/text.ts';
import { type Colour, localTime, paint, printable, table } from '../format.ts';
import type { Terminal } from '../terminal.ts';

const FAILURE_CHARS = 3000;
const COLOURS: Record<RunSummary['status'] | TaskSummary['status'], Colour> = {
  pending: 'dim',
  running: 'cyan',
  waiting: 'yellow',
  parked: 'yellow',
  interrupted: 'yellow',
  skipped: 'yellow',
  completed: 'green',
  failed: 'red',
};

export async function statusCommand(terminal: Terminal, id: string | undefined): Promise<void> {
  const found = await runStatus({ run: id, sandbox: terminal.sandboxName, ...terminal.operation });
  terminal.result(found, () => runLines(found));
}

export async function historyCommand(terminal: Terminal): Promise<void> {
  const { runs: onHosts } = await listRemoteWork(terminal.operation);
  const runs = [...listRuns(terminal.operation), ...onHosts].sort((a, b) =>
    b.startedAt.localeCompare(a.startedAt),
  );
  terminal.result(runs, () =>
    runs.length === 0
      ? ['No runs yet.', 'Start one with: ktrdr orchestrator run <plan>']
      : table(['RUN', 'STARTED', 'STATUS', 'TASKS', 'COST', 'SANDBOX', 'BRANCH'], runs.map(row)),
  );
}

function row(run: RunSummary): string[] {
  const completed = run.tasks.filter((task) => task.status === 'completed').length;
  const tasks = `${completed}/${run.tasks.length}`;
  const [status, cost] = [runState(run), dollars(run.costUsd)];
  return [
    run.id,
    localTime(run.startedAt),
    status,
    tasks,
    cost,
    run.sandboxId + (run.host ? ` on ${run.host}` : ''),
    printable(run.branch),
  ];
}

function runState({ status, paused, problem }: RunSummary): string {
  return paint(COLOURS[status], paused ? 'paused' : status) + (problem ? ' (when last seen)' : '');
}

function paintStatus(status: keyof typeof COLOURS): string {
  return paint(COLOURS[status], status);
}

export function runLines(run: RunSummary): string[] {
  const tokens = run.tokenBudget === null ? '' : `, ${run.tokens} of ${run.tokenBudget} tokens`;
  const budget = run.budgetUsd === null ? '' : ` of ${dollars(run.budgetUsd)}`;
  const cost = `${run.costEstimated ? 'about ' : ''}${dollars(run.costUsd)}`;
  const fields = [
    ['Run', run.id],
    ['Step', run.step],
    ['Error', run.error && firstLine(run.error)],
    ['Branch', `${run.branch}, from ${describeBase(run)}`],
    ['Sandbox', `${run.sandbox} (${run.host ? `${run.host}:` : ''}${run.sandboxGone ? 'gone' : run.path})`],
    ['Cost', `${cost}${budget}${tokens}, in ${duration(run.durationMs)}`],
    ['Checks', run.checks.join('; ') || 'none in ktrdr.yaml, so only the gate verifies a task'],
    ['Report', isFinished(run) || run.escalation ? run.report : null],
  ];
  const tasks = [...run.tasks, run.review, run.e2e, run.proof].filter((task) => task !== null);
  const warnings = [
    ...run.warnings,
    ...tasks.flatMap((task) => task.warnings.map((text) => `${nameOf(task)}: ${text}`)),
  ];
  return [
    `${paint('bold', printable(run.title))}: ${runState(run)}`,
    ...fields.flatMap(([name, value]) => (value ? printable(`  ${`${name}:`.padEnd(9)}${value}`) : [])),
    '',
    ...table(
      ['TASK', 'STATUS', 'COMMIT', 'ATTEMPTS', 'TIME', 'COST', 'TITLE'],
      tasks.map((task) => taskRow(task, run)),
    ),
    ...run.assumptions.map(({ taskId, question, answer }) =>
      paint(
        'yellow',
        printable(
          `Assumed: ${nameOf({ id: taskId })} asked "${firstLine(question)}", and went on with "${firstLine(answer)}"`,
        ),
      ),
    ),
    ...tasks.flatMap((task) => whereItsWorkIs(task, run)),
    ...warnings.map((text) => paint('yellow', printable(`Warning: ${text}`))),
    ...nextSteps(run),
  ];
}

function whereItsWorkIs({ id, shelved, sandbox }: TaskSummary, run: RunSummary): string[] {
  const place = shelved ?? (sandbox && sandbox !== run.sandboxId ? `sandbox ${sandbox}` : undefined);
  return place ? [printable(`${nameOf({ id })} has its work in ${place}`)] : [];
}

function taskRow(task: TaskSummary, run: RunSummary): string[] {
  const spent = [String(task.attempts), duration(task.durationMs), dollars(task.costUsd)];
  return [
    labelOf(task),
    task.status === 'running' ? runState(run) : paintStatus(task.status),
    task.commit ? shortCommit(task.commit) : '-',
    ...(task.status === 'pending' ? spent.map(() => '-') : spent),
    printable(task.title),
  ];
}

export function nextSteps({ id, status, escalations }: RunSummary): string[] {
  const resume = `ktrdr orchestrator resume ${id}`;
  const questions = escalations.flatMap((escalation) => {
    const task = escalations.length > 1 ? ` --task ${shellWord(escalation.taskId ?? '')}` : '';
    return [
      '',
      ...escalationLines(escalation),
      '',
      printable(`Answer with: ${resume}${task} --answer '...'`),
    ];
  });
  if (status === 'running') return [...questions, '', `Follow it with: ktrdr orchestrator logs ${id} -f`];
  return status === 'interrupted' ? [...questions, '', `Continue with: ${resume}`] : questions;
}

export function escalationLines(escalation: Escalation): string[] {
  const { kind, question, details, options, recommendation } = escalation;
  const numbered = numberedOptions(escalation);
  const stopGivesUp = 'giveUp' in readAnswer('stop', escalation);
  // Changes that a person must approve are never truncated.
  const shown = details && (kind === 'failure' ? truncate(details.trim(), FAILURE_CHARS) : details);
  return [
    question,
    ...(shown ? ['', ...shown.split('\n').map((line) => `    ${line}`), ''] : []),
    ...options.map(({ answer, description }, index) => {
      const name = index === options.length - 1 && !stopGivesUp ? 'resume --give-up' : answer;
      return `  ${index < numbered ? `${index + 1}.` : ' -'} ${name}${description ? `: ${description}` : ''}`;
    }),
    `Recommendation: ${recommendation}`,
  ].map(printable);
}
