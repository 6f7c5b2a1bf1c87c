import { spentLimit } from '../record/cost.ts';
import {
  type Attempt,
  countsAsAttempt,
  isDone,
  isParked,
  type Run,
  type Shelf,
  type Task,
} from '../record/run.ts';
import { type Ask, aboutBudget, aboutFailure, aboutQuestion } from './escalations.ts';
import { nextInReview } from './review.ts';

const MAX_ATTEMPTS = 3;
const MAX_FIXES = 3;
const MAX_ASSUMPTIONS = 3;

export type Step =
  | { do: 'attempt'; role: Attempt['role'] }
  | { do: 'verify'; attempt: Attempt }
  | { do: 'prove' }
  | { do: 'conclude-review' }
  | { do: 'undo-edits'; tested: string }
  | { do: 'shelve' }
  | { do: 'unshelve'; shelf: Shelf }
  | { do: 'assume'; attempt: Attempt; answer: string }
  | { do: 'discard' }
  | { do: 'wait'; ms: number }
  | { do: 'escalate'; ask: Ask }
  | { do: 'finish' };

/** A task's next step. It depends only on the record and the time, so a resumed run makes the same decision. */
export function nextStep(run: Run, task: Task, nowMs: number): Step {
  if (isDone(task)) return { do: 'finish' };
  if (task.moving === 'out') return { do: 'shelve' };
  if (task.shelf) return { do: 'unshelve', shelf: task.shelf };
  if (task.discard) return { do: 'discard' };
  if (task.tested) return { do: 'undo-edits', tested: task.tested };

  const attempts = task.attempts.slice(task.repeatedAfter);
  const last = attempts.at(-1);
  if (last?.outcome === 'claimed' && last.role !== 'review') return { do: 'verify', attempt: last };
  const recent = sinceFreshStart(attempts);
  if (last?.question && last.answer === undefined) {
    const { recommendation: answer } = last.question;
    const mayAssume =
      run.options.unattended && recent.filter(({ assumed }) => assumed).length < MAX_ASSUMPTIONS;
    if (mayAssume && answer?.trim()) return { do: 'assume', attempt: last, answer };
    return { do: 'escalate', ask: aboutQuestion(task, last.question) };
  }

  const judged = recent.filter(({ assumed }) => !assumed);
  const reason = task.kind === 'task' ? taskIsStuck(judged) : task.kind !== 'review' && testIsStuck(judged);
  if (reason && last?.failure) return { do: 'escalate', ask: aboutFailure(task, last.failure, reason) };
  const role =
    task.kind === 'task'
      ? 'task'
      : task.kind === 'review'
        ? nextInReview(attempts)
        : testOrFix(task.kind, attempts);
  if (role === 'conclude') return { do: 'conclude-review' };
  if (role === 'proof') return { do: 'prove' };
  if (spentLimit(run)) return { do: 'escalate', ask: aboutBudget(run, task) };

  const ms = last?.retryAt ? Date.parse(last.retryAt) - nowMs : 0;
  if (ms > 0) return { do: 'wait', ms };
  return { do: 'attempt', role };
}

/** The attempts since a person's last answer, or since the work met the branch. */
function sinceFreshStart(attempts: Attempt[]): Attempt[] {
  const isFreshStart = ({ answer, assumed, merged }: Attempt) => merged || (answer !== undefined && !assumed);
  return attempts.slice(attempts.findLastIndex(isFreshStart) + 1).filter(countsAsAttempt);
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
function testOrFix(kind: Task['kind'], attempts: Attempt[]): Attempt['role'] {
  const last = attempts.findLast(countsAsAttempt);
  if (!last || last.outcome === 'passed') return kind;
  if (last.outcome === 'asked') return last.role;
  // A person may have fixed it by hand.
  if (last.answer !== undefined) return kind;
  return last.role === 'scenario' && last.failure?.kind === 'agent' ? 'scenario' : 'fix';
}

/** Whether a task that must ask this gives its sandbox up, so that other tasks can go on. */
export function shouldPark({ options }: Run, task: Task, ask: Ask): boolean {
  const hasWork = task.kind === 'task' && task.start !== undefined;
  return options.unattended === true && hasWork && !concernsWholeRun(task, ask);
}

/** Whether any other task would only ask the same. */
export function concernsWholeRun(task: Task, { kind }: Ask): boolean {
  return kind === 'budget' || (kind === 'stack-change' && task.attempts.at(-1)?.outcome !== 'claimed');
}

/** Whether a resumed task's escalation stands. New options, an edited plan or edited files can resolve one too. */
export function stillAsks(run: Run, task: Task): boolean {
  const { escalation } = task;
  if (!escalation || isDone(task)) return false;
  if (isParked(task)) return !(escalation.kind === 'stack-change' && run.options.trustStackChanges);
  // A change to the stack may have been undone since, so the stack is compared again.
  if (escalation.kind === 'stack-change') return false;
  return nextStep(run, task, Date.now()).do === 'escalate' && !shouldPark(run, task, escalation);
}
