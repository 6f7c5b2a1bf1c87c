// The questions that a run asks a person, and what each answer does to the run.

import { KtrdrError } from '../../system/errors.ts';
import { spentLimit, tokensUsed, totalCost } from '../record/cost.ts';
import { dollars, shortCommit } from '../record/format.ts';
import type { AgentQuestion, Attempt, Escalation, Failure, Run, Task } from '../record/run.ts';
import { addWarning, clearProgress, nameOf } from '../record/run.ts';

/** An escalation before it has an id. */
export type Ask = Omit<Escalation, 'id'>;

const ACCEPT = { answer: 'accept', description: 'Commit the files as they are, if they pass verification.' };
const STOP = { answer: 'stop', description: 'Give the run up. Its commits and files stay.' };

export function aboutQuestion(task: Task, { text, options, recommendation }: AgentQuestion): Ask {
  return {
    kind: 'question',
    taskId: task.id,
    question: `${nameOf(task)} asks: ${text}`,
    options: [...options.map((answer) => ({ answer })), STOP],
    recommendation: recommendation ?? options[0] ?? 'Answer in your own words.',
  };
}

export function aboutFailure(task: Task, failure: Failure, reason: string): Ask {
  const work = task.checkpoint ? 'code and data' : 'code';
  const canAccept = task.kind === 'task' || (task.kind === 'proof' && task.attempts.at(-1)?.role === 'fix');
  return {
    kind: 'failure',
    taskId: task.id,
    question: `${nameOf(task)} ${reason}. ${failure.headline}`,
    details: failure.output,
    options: [
      {
        answer: 'retry',
        description: 'Continue from the files as they are. Any other text does too, as advice to the agent.',
      },
      {
        answer: 'start-over',
        description: `Rescue this work, reset the ${work} to before it, and try again.`,
      },
      ...(canAccept ? [ACCEPT] : []),
      { answer: 'skip', description: `Rescue this work, reset the ${work}, and continue without it.` },
      STOP,
    ],
    recommendation:
      failure.kind === 'no-change' && canAccept
        ? 'accept, if the task needed no change. Otherwise say what is missing.'
        : 'retry, with advice on what the agent missed.',
  };
}

export function aboutBudget(run: Run, task: Task): Ask {
  const { limit, spent, unit, format, digits } = budgetInQuestion(run);
  const budget = run.options[limit] ?? 0;
  // No dollar sign, which a shell would expand.
  const raised = (spent + Math.max(budget, 0.01)).toFixed(digits);
  return {
    kind: 'budget',
    taskId: task.id,
    question: `The run has spent ${format(spent)} of its budget of ${format(budget)}. ${nameOf(task)} is not done.`,
    options: [
      { answer: raised, description: `Raise the budget to this many ${unit}, or give another amount.` },
      STOP,
    ],
    recommendation: `${raised}, if the commits so far are worth their cost.`,
  };
}

function budgetInQuestion(run: Run) {
  const limit = spentLimit(run) ?? 'budgetUsd';
  return limit === 'budgetUsd'
    ? { limit, spent: totalCost(run), unit: 'dollars', format: dollars, digits: 2 }
    : {
        limit,
        spent: tokensUsed(run),
        unit: 'tokens',
        format: (count: number) => `${count} tokens`,
        digits: 0,
      };
}

export function aboutStackChange(task: Task, changes: string[]): Ask {
  const reject = { answer: 'reject', description: 'Keep the stack, and have the agent undo the change.' };
  const isAgentsWork = task.attempts.at(-1)?.outcome === 'claimed';
  return {
    kind: 'stack-change',
    taskId: task.id,
    question: 'The stack differs from the one last approved. Apply it?',
    details: changes.join('\n'),
    options: [
      { answer: 'approve', description: 'Apply it, and continue.' },
      ...(isAgentsWork ? [reject] : []),
      STOP,
    ],
    recommendation:
      'approve only if the plan calls for it: a mount, a port or a privilege reaches this machine.',
  };
}

export function aboutProtectedWork(task: Task, findings: string[]): Ask {
  return {
    kind: 'protected-work',
    taskId: task.id,
    question: `${nameOf(task)} passes, but changes what it is checked by. Commit it?`,
    details: findings.join('\n'),
    options: [
      { answer: 'approve', description: 'Commit it, and continue.' },
      { answer: 'reject', description: 'Have the agent undo these changes.' },
      STOP,
    ],
    recommendation: 'approve only if the task calls for it. See the diff in the sandbox.',
  };
}

export function aboutLostCommits(run: Run, task: Task): Ask {
  const lost = run.tasks.flatMap((owner) =>
    owner.attempts.flatMap(({ lost, commit }) => (lost && commit ? `${commit} ${nameOf(owner)}` : [])),
  );
  return {
    kind: 'lost-commit',
    taskId: task.id,
    question: `${run.branch} no longer has all of the run's commits.`,
    details: lost.join('\n'),
    options: [
      {
        answer: 'retry',
        description: 'Look again, once you have put them back, for example with git merge.',
      },
      { answer: 'accept', description: 'Continue with the branch as it is. The report says what left it.' },
      STOP,
    ],
    recommendation: 'accept only if you dropped, amended or rebased them on purpose.',
  };
}

const SYNONYMS = new Map([
  ['start over', 'start-over'],
  ['abort', 'stop'],
  ['y', 'approve'],
  ['yes', 'approve'],
  ['n', 'reject'],
  ['no', 'reject'],
]);

/** Returns the run after a person's answer. `stop` ends any unfinished run, even one that asked nothing. */
export function withAnswer(before: Run, text: string): Run {
  const run = structuredClone(before);
  const task = run.tasks.find((candidate) => candidate.escalation);
  const escalation = task?.escalation;
  const answer = resolveOption(text.trim(), escalation);

  if (answer === 'stop') {
    for (const begun of run.tasks) if (begun.status === 'running') begun.status = 'failed';
    run.tasks.forEach(clearProgress);
    return { ...run, outcome: 'failed' };
  }
  if (!task || !escalation) {
    throw new KtrdrError('run-not-waiting', `Run ${run.id} has asked no question`, {
      hint: `Continue it with 'ktrdr orchestrator resume ${run.id}', or give it up with '--answer stop'.`,
    });
  }
  if (answer === '') throw invalidAnswer('The answer is empty', escalation);
  const attempt = task.attempts.at(-1);
  if (escalation.kind === 'budget') raiseBudget(run, answer, escalation);
  else if (escalation.kind === 'stack-change') reviewStack(run, task, answer, escalation);
  else if (escalation.kind === 'protected-work') reviewWork(task, answer, escalation);
  else if (escalation.kind === 'lost-commit') handleLoss(run, answer, escalation);
  else if (escalation.kind === 'failure' && attempt) handleFailure(task, attempt, answer, escalation);
  else if (attempt) attempt.answer = answer;
  clearProgress(task);
  return run;
}

/** The option that `text` names, by its words or else its number, or the text itself. */
function resolveOption(text: string, escalation: Escalation | undefined): string {
  const answers = escalation?.options.map((option) => option.answer) ?? ['stop'];
  const named = (words: string | undefined) => answers.find((answer) => answer.toLowerCase() === words);
  const words = text.toLowerCase();
  // "How many?" may be answered "3", which must never be read as the third option, to give up.
  const numbered = escalation?.kind === 'question' ? answers.slice(0, -1) : answers;
  const byNumber =
    escalation && escalation.kind !== 'budget' && /^\d+$/.test(text) ? numbered[Number(text) - 1] : undefined;
  return named(words) ?? named(SYNONYMS.get(words)) ?? byNumber ?? text;
}

function handleFailure(task: Task, attempt: Attempt, answer: string, escalation: Escalation): void {
  if (answer === 'accept') {
    if (!offers(escalation, answer))
      throw invalidAnswer(`The ${nameOf(task)} passes only by being run`, escalation);
    Object.assign(attempt, { outcome: 'claimed', accepted: true } satisfies Partial<Attempt>);
    return;
  }
  if (answer === 'start-over' || answer === 'skip') task.discard = answer;
  attempt.answer = offers(escalation, answer) ? '' : answer;
}

function raiseBudget(run: Run, answer: string, escalation: Escalation): void {
  const { limit, spent, format } = budgetInQuestion(run);
  const amount = Number(answer.replace(/^\$/, ''));
  if (!Number.isFinite(amount) || amount <= spent) {
    const message = `The new budget must be an amount above the ${format(spent)} already spent`;
    throw invalidAnswer(message, escalation);
  }
  run.options[limit] = amount;
}

function reviewStack(run: Run, task: Task, answer: string, escalation: Escalation): void {
  if (!offers(escalation, answer))
    throw invalidAnswer(`"${answer}" neither approves nor refuses the change`, escalation);
  const attempt = task.attempts.at(-1);
  if (answer === 'approve') run.approvedStack = task.proposedStack;
  else if (attempt) {
    const headline = 'A person rejected the change to the stack';
    attempt.outcome = 'failed';
    attempt.failure = { kind: 'stack', headline, output: escalation.details };
    attempt.answer = 'Undo the change to the stack, and do the work without it.';
  }
}

function reviewWork(task: Task, answer: string, escalation: Escalation): void {
  if (!offers(escalation, answer))
    throw invalidAnswer(`"${answer}" neither approves nor refuses the work`, escalation);
  const findings = escalation.details?.split('\n') ?? [];
  const attempt = task.attempts.at(-1);
  if (answer === 'approve') {
    task.approved = [...(task.approved ?? []), ...findings];
    for (const finding of findings) addWarning(task, `A person approved that it ${finding}`);
  } else if (attempt) {
    attempt.outcome = 'failed';
    attempt.failure = {
      kind: 'rejected',
      headline: 'A person rejected a part of the work',
      output: escalation.details,
    };
    attempt.answer = `Undo this, and do the work without it: it ${findings.join('; it ')}.`;
  }
}

function handleLoss(run: Run, answer: string, escalation: Escalation): void {
  if (!offers(escalation, answer)) throw invalidAnswer(`"${answer}" is not one of the options`, escalation);
  if (answer !== 'accept') return;
  for (const task of run.tasks) {
    for (const attempt of task.attempts.filter(({ lost }) => lost)) {
      addWarning(
        task,
        `Its commit ${shortCommit(attempt.commit ?? '')} left the branch, and a person accepted that`,
      );
      attempt.commit = attempt.lost = attempt.files = undefined;
    }
  }
}

function offers({ options }: Escalation, answer: string): boolean {
  return options.some((option) => option.answer === answer);
}

function invalidAnswer(message: string, { options }: Escalation): KtrdrError {
  const hint = `Answer with one of: ${options.map((option) => option.answer).join(', ')}. The run still waits.`;
  return new KtrdrError('answer-invalid', message, { hint });
}
