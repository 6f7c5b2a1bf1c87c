import { spentLimit } from '../record/cost.ts';
import { type Attempt, countsAsAttempt, isDone, type Run, type Task } from '../record/run.ts';
import { type Ask, aboutBudget, aboutFailure, aboutQuestion } from './escalations.ts';

const MAX_ATTEMPTS = 3;
const MAX_FIXES = 3;

export type Step =
  | { do: 'attempt'; role: Attempt['role'] }
  | { do: 'verify'; attempt: Attempt }
  | { do: 'prove' }
  | { do: 'undo-edits'; tested: string }
  | { do: 'discard' }
  | { do: 'wait'; ms: number }
  | { do: 'escalate'; ask: Ask }
  | { do: 'finish' };

/** A task's next step. It depends only on the record and the time, so a resumed run makes the same decision. */
export function nextStep(run: Run, task: Task, nowMs: number): Step {
  if (isDone(task)) return { do: 'finish' };
  if (task.discard) return { do: 'discard' };
  if (task.tested) return { do: 'undo-edits', tested: task.tested };

  const last = task.attempts.at(-1);
  if (last?.outcome === 'claimed') return { do: 'verify', attempt: last };
  if (last?.question && last.answer === undefined)
    return { do: 'escalate', ask: aboutQuestion(task, last.question) };

  const recent = sinceLastAnswer(task);
  const reason = task.kind === 'task' ? taskIsStuck(recent) : testIsStuck(recent);
  if (reason && last?.failure) return { do: 'escalate', ask: aboutFailure(task, last.failure, reason) };
  const role = task.kind === 'task' ? 'task' : testOrFix(task);
  if (role === 'proof') return { do: 'prove' };
  if (spentLimit(run)) return { do: 'escalate', ask: aboutBudget(run, task) };

  const ms = last?.retryAt ? Date.parse(last.retryAt) - nowMs : 0;
  if (ms > 0) return { do: 'wait', ms };
  return { do: 'attempt', role };
}

function sinceLastAnswer({ attempts }: Task): Attempt[] {
  return attempts
    .slice(attempts.findLastIndex((attempt) => attempt.answer !== undefined) + 1)
    .filter(countsAsAttempt);
}

function taskIsStuck(recent: Attempt[]): string | undefined {
  if (recent.length >= MAX_ATTEMPTS) return `failed ${MAX_ATTEMPTS} times`;
  return repeatsItself(recent) ? 'failed the same way twice, with no change in between' : undefined;
}

function testIsStuck(recent: Attempt[]): string | undefined {
  const fixes = recent.filter((attempt) => attempt.role === 'fix');
  if (fixes.length >= MAX_FIXES) return `still fails after ${MAX_FIXES} rounds of fixes`;
  const unfinished = recent.filter(({ role, failure }) => role === 'scenario' && failure?.kind === 'agent');
  if (unfinished.length >= MAX_ATTEMPTS) return `could not be run to its end in ${MAX_ATTEMPTS} attempts`;
  return repeatsItself(fixes) ? 'had two fixes fail the same way, with no change in between' : undefined;
}

/** Compares failures by their cause, since output has times and ports in it, and an agent's wording varies. */
function repeatsItself(attempts: Attempt[]): boolean {
  const [earlier, later] = attempts.slice(-2);
  if (!earlier?.failure || !later?.failure || earlier.tree !== later.tree) return false;
  const { kind, headline } = later.failure;
  return earlier.failure.kind === kind && (kind === 'reported' || earlier.failure.headline === headline);
}

/** A fix follows a failure that says something about the code. Every fix that passes is tested again. */
function testOrFix({ kind, attempts }: Task): Attempt['role'] {
  const last = attempts.findLast(countsAsAttempt);
  if (!last || last.outcome === 'passed') return kind;
  if (last.outcome === 'asked') return last.role;
  // A person may have fixed it by hand.
  if (last.answer !== undefined) return kind;
  return last.role === 'scenario' && last.failure?.kind === 'agent' ? 'scenario' : 'fix';
}

/**
 * The tasks to start now, each with its sandbox. A sandbox takes one task at a time, so the number of
 * sandboxes limits how many run at once. A task that waits for a person keeps its sandbox.
 */
export function schedule(
  tasks: Task[],
  sandboxes: string[],
  active: Task[],
): { task: Task; sandbox: string }[] {
  const done = new Set(tasks.filter(isDone).map(({ id }) => id));
  const ready = tasks.filter((task) => !isDone(task) && task.dependsOn.every((id) => done.has(id)));
  const free = sandboxes.filter((id) => ![...ready, ...active].some((task) => task.sandbox === id));
  return ready.flatMap((task) => {
    const sandbox = task.escalation || active.includes(task) ? undefined : (task.sandbox ?? free.shift());
    return sandbox ? { task, sandbox } : [];
  });
}
