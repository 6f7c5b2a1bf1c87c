// The questions that a run asks a person, and what each answer does to the run.

import { KtrdrError } from '../../system/errors.ts';
import { shellWord } from '../../system/text.ts';
import { spentLimit, tokensUsed, totalCost } from '../record/cost.ts';
import { dollars, shortCommit } from '../record/format.ts';
import type { AgentQuestion, Answer, Attempt, Escalation, Failure, Run, Task } from '../record/run.ts';
import { addWarning, choicesOf, clearProgress, escalationOf, labelOf, nameOf } from '../record/run.ts';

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
        description: 'Continue from the files as they are. Your own words do too, as advice to the agent.',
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
    recommendation: `approve only if the task calls for it. See: ktrdr orchestrator diff --task ${shellWord(labelOf(task))}`,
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

/** Returns the run after a person's answer. Any unfinished run can be given up, even one that asked nothing. */
export function withAnswer(before: Run, answer: Answer, escalation = escalationOf(before)): Run {
  const run = structuredClone(before);
  applyAnswer(run, answer, escalation);
  return run;
}

/** The same in place, for a run whose other tasks are under way. */
export function applyAnswer(run: Run, answer: Answer, escalation: Escalation | undefined): void {
  const task = escalation && run.tasks.find((candidate) => candidate.escalation?.id === escalation.id);
  if (task && escalation) {
    const { kind, question } = escalation;
    task.answered = [
      ...(task.answered ?? []),
      { kind, question, answer, afterAttempt: task.attempts.length },
    ];
  }

  if ('giveUp' in answer) {
    for (const begun of run.tasks) if (begun.status === 'running') begun.status = 'failed';
    run.tasks.forEach(clearProgress);
    run.outcome = 'failed';
    return;
  }
  if (!task || !escalation) {
    throw new KtrdrError('run-not-waiting', `Run ${run.id} has asked no question`, {
      hint: `Continue it with 'ktrdr orchestrator resume ${run.id}', or give it up with '--give-up'.`,
    });
  }
  const words = validWords(answer, escalation);
  const attempt = task.attempts.at(-1);
  if (escalation.kind === 'budget') raiseBudget(run, words, escalation);
  else if (escalation.kind === 'stack-change') reviewStack(run, task, words, escalation);
  else if (escalation.kind === 'protected-work') reviewWork(task, words, escalation);
  else if (escalation.kind === 'lost-commit') handleLoss(run, words);
  else if (escalation.kind === 'failure' && attempt && 'option' in answer)
    handleFailure(task, attempt, words);
  else if (attempt) attempt.answer = words;
  clearProgress(task);
}

/** The option's name or the person's words, if the escalation takes them. */
function validWords(answer: Exclude<Answer, { giveUp: true }>, escalation: Escalation): string {
  const words = 'option' in answer ? answer.option : answer.text.trim();
  if (words === '') throw invalidAnswer('The answer is empty', escalation);
  const isValid =
    'option' in answer
      ? choicesOf(escalation).some((choice) => choice.answer === words)
      : takesOwnWords(escalation);
  if (!isValid) throw invalidAnswer(`"${words}" is not one of the options`, escalation);
  return words;
}

function takesOwnWords({ kind }: Escalation): boolean {
  return kind === 'question' || kind === 'failure' || kind === 'budget';
}

function handleFailure(task: Task, attempt: Attempt, option: string): void {
  if (option === 'accept') {
    Object.assign(attempt, { outcome: 'claimed', accepted: true } satisfies Partial<Attempt>);
    return;
  }
  if (option === 'start-over' || option === 'skip') task.discard = option;
  attempt.answer = '';
}

function raiseBudget(run: Run, answer: string, escalation: Escalation): void {
  const { limit, spent, format, digits } = budgetInQuestion(run);
  const amount = Number(answer.replace(/^\$/, ''));
  if (!Number.isFinite(amount)) {
    // A comma is never guessed at: 1,500 is 1.5 in some countries.
    const form = digits > 0 ? 'digits and a decimal point, such as 1.50 or 1500' : 'digits, such as 1500000';
    throw invalidAnswer(`"${answer}" is not an amount. Use only ${form}`, escalation);
  }
  if (amount <= spent) {
    const message = `The new budget must be an amount above the ${format(spent)} already spent`;
    throw invalidAnswer(message, escalation);
  }
  run.options[limit] = amount;
  for (const task of run.tasks) if (task.escalation?.kind === 'budget') clearProgress(task);
}

function reviewStack(run: Run, task: Task, answer: string, escalation: Escalation): void {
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

function handleLoss(run: Run, answer: string): void {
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

function invalidAnswer(message: string, escalation: Escalation): KtrdrError {
  const choices = choicesOf(escalation).map(({ answer }) => answer);
  const ownWords = escalation.kind === 'budget' ? 'another amount' : 'your own words';
  const answers = takesOwnWords(escalation) ? [...choices, ownWords] : choices;
  const hint = `Answer with one of: ${answers.join(', ')}. The run still waits.`;
  return new KtrdrError('answer-invalid', message, { hint });
}
