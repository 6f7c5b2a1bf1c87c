// Which tasks start, where, and with how much of the budget. One task at a time is the case with no forks.
import { totalTokens } from '../../agent/outcome.ts';
import { budgetLeft, costOf } from '../record/cost.ts';
import { allAttempts, type Budget, isDone, type Run, type Task } from '../record/run.ts';
import { concernsWholeRun } from './task.ts';

export interface Start {
  task: Task;
  sandbox: string;
}

/**
 * The tasks to start now, beside the `active` ones. A sandbox takes one task at a time, and keeps it until its work
 * is committed or shelved. Only the run's own sandbox commits, so shelved work goes there, ahead of any new task.
 */
export function schedule(run: Run, forks: readonly string[], active: readonly Task[]): Start[] {
  const own = run.sandbox.id;
  const ready = readyTasks(run);
  const idle = ready.filter((task) => !task.escalation && !active.includes(task));
  const taken = new Set([...ready, ...active].map(({ sandbox }) => sandbox));
  const starts = idle.flatMap((task): Start[] => (task.sandbox ? [{ task, sandbox: task.sandbox }] : []));
  const place = (task: Task, sandboxes: readonly string[]) => {
    const sandbox = sandboxes.find((name) => !taken.has(name));
    if (!sandbox) return;
    taken.add(sandbox);
    starts.push({ task, sandbox });
  };
  for (const task of idle) if (task.shelf && !task.sandbox) place(task, [own]);
  if (ready.some((task) => task.escalation && concernsWholeRun(task, task.escalation))) return starts;
  if (isDueToPause(run)) return starts;

  const fresh = idle.filter(isUnplaced);
  // An agent in the run's own sandbox holds up every join, so it works there only alone, or when forks are short.
  const isAlone = fresh.length + starts.length + active.length === 1;
  const sandboxes = isAlone ? [own, ...forks] : forks.length < agentLimit(run) ? [...forks, own] : forks;
  for (const task of fresh) place(task, task.kind === 'task' ? sandboxes : [own]);
  return starts;
}

function readyTasks({ tasks }: Run): Task[] {
  const done = new Set(tasks.filter(isDone).map(({ id }) => id));
  return tasks.filter((task) => !isDone(task) && task.dependsOn.every((id) => done.has(id)));
}

export function isDueToPause({ options, tasks }: Run): boolean {
  return tasks.some((task) => task.id === options.pauseAfter && isDone(task));
}

/** Whether a task has yet to get its first sandbox. */
export function isUnplaced(task: Task): boolean {
  return !isDone(task) && !task.sandbox && !task.shelf;
}

/** Whether each task waits for the one before it, so that no two can ever run at once. */
export function isOneChain({ tasks }: Run): boolean {
  const planned = tasks.filter(({ kind }) => kind === 'task');
  return planned.slice(1).every(({ dependsOn }, before) => dependsOn.includes(planned[before]?.id ?? ''));
}

export function agentLimit({ options }: Run): number {
  return options.parallel ?? 1;
}

/**
 * The part of the budget to reserve for a task's next agent: an equal share of what no running agent has reserved.
 * Undefined while it must wait for one of those to end.
 */
export function shareOfBudget(run: Run, task: Task): Budget | undefined {
  const running = allAttempts(run).filter(({ outcome }) => outcome === 'running');
  const vacancies = agentLimit(run) - running.length;
  if (vacancies <= 0) return undefined;
  const wanting = readyTasks(run).filter(({ escalation, shelf }) => !escalation && !shelf);
  // Halving what is left again and again would stop an agent that ran out of its share ever sooner.
  const ranOut = task.attempts.at(-1)?.outcome === 'cut-short';
  const sharers = ranOut ? 1 : Math.max(1, Math.min(vacancies, wanting.length - running.length));

  let { budgetUsd, tokenBudget } = budgetLeft(run);
  for (const { reserved, costUsd, tokens } of running) {
    budgetUsd &&= costOf([{ costUsd: budgetUsd - Math.max(0, (reserved?.budgetUsd ?? 0) - costUsd) }]);
    tokenBudget &&= tokenBudget - Math.max(0, (reserved?.tokenBudget ?? 0) - totalTokens(tokens));
  }
  if ((budgetUsd ?? 1) <= 0 || (tokenBudget ?? 1) <= 0) return undefined;
  return {
    budgetUsd: budgetUsd && budgetUsd / sharers,
    tokenBudget: tokenBudget && Math.ceil(tokenBudget / sharers),
  };
}
