import { servedHost } from '../../system/worker.ts';
import { waitingAdvice } from './advice.ts';
import { costOf, tokensUsed, totalCost } from './cost.ts';
import { isSandboxGone } from './find.ts';
import { describeCheck, describeLeftOut } from './format.ts';
import type { Attempt, Escalation, Run, RunStatus, Task } from './run.ts';
import {
  allAttempts,
  countsAsAttempt,
  escalationsOf,
  isDone,
  isParked,
  PROOF,
  REVIEW,
  SCENARIO,
  statusOf,
} from './run.ts';
import { runPath } from './store.ts';

/** A run as the library and `--json` return it. */
export interface RunSummary {
  id: string;
  status: RunStatus;
  /** Whether it is `interrupted` because a person asked for that. */
  paused: boolean;
  title: string;
  plan: string;
  project: string;
  /** Null for this machine. On a host, every path but `report` is that host's. */
  host: string | null;
  /** Set when its host doesn't answer. The rest is then as it was last seen. */
  problem?: string;
  /** The sandbox's name. */
  sandbox: string;
  sandboxId: string;
  /** Whether the sandbox has been destroyed, or its folder deleted. */
  sandboxGone: boolean;
  path: string;
  branch: string;
  base: string;
  /** The branch or other name that `base` was found by. */
  baseName: string | null;
  startedAt: string;
  updatedAt: string;
  /** What it is doing, or was doing when it stopped. */
  step: string | null;
  error: string | null;
  /** The first of `escalations`. */
  escalation: Escalation | null;
  /** All that it asks. A run that is `running` may have some too. */
  escalations: Escalation[];
  /** The questions that an unattended run answered with the agent's own recommendation. */
  assumptions: Assumption[];
  unattended: boolean;
  parallel: number;
  costUsd: number;
  /** Whether some of the cost is estimated or missing, because a response gave no count or a model has no known price. */
  costEstimated: boolean;
  budgetUsd: number | null;
  /** All that went in, cached or not, and all that came out. */
  tokens: number;
  tokenBudget: number | null;
  durationMs: number;
  checks: string[];
  tasks: TaskSummary[];
  /** With `--review`: the review, with its fixes. */
  review: TaskSummary | null;
  e2e: TaskSummary | null;
  /** The proof from scratch, with its fixes. */
  proof: TaskSummary | null;
  /** The checks that failed or were flaky before the first task, the data that couldn't be copied, and advice that came too late. */
  warnings: string[];
  /** The Markdown report. It is written whenever the run stops. */
  report: string;
  /** The folder with each attempt's prompt and transcript. */
  transcripts: string;
}

export interface Assumption {
  taskId: string;
  question: string;
  answer: string;
}

export interface TaskSummary {
  id: string;
  title: string;
  /** A `parked` task waits for a person, with its work in `shelved`. */
  status: Task['status'] | 'parked';
  /** The sandbox that has its unfinished work, as `--sandbox` takes it. */
  sandbox: string | null;
  /** The ref that has its unfinished work, while no sandbox does. */
  shelved: string | null;
  attempts: number;
  /** The branch's commit once the task was done. Null when it changed nothing. */
  commit: string | null;
  costUsd: number;
  durationMs: number;
  /** The agent's own summary of work that passed. */
  summary: string | null;
  /** Why each failed attempt failed, in a line. */
  failures: string[];
  /** The refs that hold discarded work. */
  rescued: string[];
  /** The files that its commits change, apart from its tick in the plan. */
  files: string[];
  /** What a reviewer should know, such as a flaky check or an approval. */
  warnings: string[];
}

export function summarize(run: Run, isDriven = false): RunSummary {
  const attempts = allAttempts(run);
  const escalations = escalationsOf(run);
  const tasks = run.tasks.map(summarizeTask);
  const status = statusOf(run, isDriven);
  return {
    id: run.id,
    status,
    paused: status === 'interrupted' && run.paused === true,
    title: run.plan.title,
    plan: run.plan.path,
    project: run.sandbox.project,
    host: servedHost(),
    sandbox: run.sandbox.name,
    sandboxId: run.sandbox.id,
    sandboxGone: isSandboxGone(run),
    path: run.sandbox.path,
    branch: run.branch,
    base: run.base,
    baseName: run.baseName ?? null,
    startedAt: run.startedAt,
    updatedAt: run.updatedAt,
    step: run.tasks.flatMap((task) => task.step ?? []).join('; ') || null,
    error: run.error ?? null,
    escalation: escalations[0] ?? null,
    escalations,
    assumptions: run.tasks.flatMap(assumptionsOf),
    unattended: run.options.unattended ?? false,
    parallel: run.options.parallel ?? 1,
    costUsd: totalCost(run),
    costEstimated: attempts.some((attempt) => attempt.estimated),
    budgetUsd: run.options.budgetUsd ?? null,
    tokens: tokensUsed(run),
    tokenBudget: run.options.tokenBudget ?? null,
    durationMs: durationOf(attempts),
    checks: run.checks,
    tasks: tasks.filter((task) => ![REVIEW, SCENARIO, PROOF].includes(task.id)),
    review: tasks.find((task) => task.id === REVIEW) ?? null,
    e2e: tasks.find((task) => task.id === SCENARIO) ?? null,
    proof: tasks.find((task) => task.id === PROOF) ?? null,
    warnings: [
      ...(run.baseline ?? []).map((result) => `${describeCheck(result)}, before the first task`),
      ...(run.leftOut ?? []).map(describeLeftOut),
      ...(run.outcome ? waitingAdvice(run) : []).map(({ text }) => `No agent got the advice "${text}"`),
    ],
    report: runPath(run.id, 'report.md'),
    transcripts: runPath(run.id, 'transcripts'),
  };
}

function assumptionsOf({ id, attempts }: Task): Assumption[] {
  return attempts.flatMap(({ assumed, question, answer = '' }) =>
    assumed && question ? { taskId: id, question: question.text, answer } : [],
  );
}

export function summarizeTask(task: Task): TaskSummary {
  const { id, title, attempts, rescued, warnings = [] } = task;
  return {
    id,
    title,
    status: isParked(task) ? 'parked' : task.status,
    sandbox: (isDone(task) ? undefined : task.sandbox) ?? null,
    shelved: task.shelf?.ref ?? null,
    attempts: attempts.filter(countsAsAttempt).length,
    commit: attempts.findLast((attempt) => attempt.commit)?.commit ?? null,
    costUsd: costOf(attempts),
    durationMs: durationOf(attempts),
    summary:
      attempts.findLast(({ outcome, role }) => outcome === 'passed' && role !== 'proof')?.summary || null,
    failures: attempts.flatMap((attempt) => attempt.failure?.headline ?? []),
    rescued,
    files: [...new Set(attempts.flatMap(({ files }) => files ?? []))],
    warnings,
  };
}

function durationOf(attempts: Attempt[]): number {
  return attempts.reduce((sum, attempt) => sum + attempt.durationMs, 0);
}
