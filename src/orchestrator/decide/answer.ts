import { KtrdrError } from '../../system/errors.ts';
import { allAttempts, costOf } from '../record/cost.ts';
import { dollars } from '../record/format.ts';
import { type Attempt, currentTask, type Escalation, type Run, type Task } from '../record/run.ts';

const SYNONYMS = new Map([
  ['start over', 'start-over'],
  ['abort', 'stop'],
  ['y', 'approve'],
  ['yes', 'approve'],
  ['n', 'reject'],
  ['no', 'reject'],
]);

/** The run after a person's answer. `stop` ends any unfinished run, whether it asked anything or not. */
export function withAnswer(before: Run, text: string): Run {
  const run = structuredClone(before);
  const { escalation } = run;
  const answer = chosen(text.trim(), escalation);
  const task = currentTask(run);
  const attempt = task?.attempts.at(-1);

  if (answer === 'stop') {
    if (task?.status === 'running') task.status = 'failed';
    return { ...run, status: 'failed', escalation: undefined, proposedStack: undefined };
  }
  if (!escalation) {
    throw new KtrdrError('run-not-waiting', `Run ${run.id} has asked no question`, {
      hint: `Continue it with 'ktrdr orchestrator resume ${run.id}', or give it up with '--answer stop'.`,
    });
  }
  if (answer === '') throw unusable('The answer is empty', escalation);
  if (escalation.kind === 'budget') raiseBudget(run, answer, escalation);
  else if (escalation.kind === 'stack-change') judgeStack(run, attempt, answer, escalation);
  else if (escalation.kind === 'failure' && task && attempt) handleFailure(task, attempt, answer, escalation);
  else if (attempt) attempt.answer = answer;
  return { ...run, status: 'interrupted', escalation: undefined, proposedStack: undefined };
}

/** The option that `text` names, by its words or else its number, or the text itself. */
function chosen(text: string, escalation: Escalation | undefined): string {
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
    if (!offers(escalation, answer)) throw unusable('The E2E scenario passes only by being run', escalation);
    Object.assign(attempt, { outcome: 'claimed', accepted: true } satisfies Partial<Attempt>);
    return;
  }
  if (answer === 'start-over' || answer === 'skip') task.discard = answer;
  attempt.answer = offers(escalation, answer) ? '' : answer;
}

function raiseBudget(run: Run, answer: string, escalation: Escalation): void {
  const [amount, spent] = [Number(answer.replace(/^\$/, '')), costOf(allAttempts(run))];
  if (!Number.isFinite(amount) || amount <= spent) {
    throw unusable(`The new budget must be an amount above the ${dollars(spent)} already spent`, escalation);
  }
  run.options.budgetUsd = amount;
}

function judgeStack(run: Run, attempt: Attempt | undefined, answer: string, escalation: Escalation): void {
  if (!offers(escalation, answer))
    throw unusable(`"${answer}" neither approves nor refuses the change`, escalation);
  if (answer === 'approve') run.approvedStack = run.proposedStack;
  else if (attempt) {
    const headline = 'A person rejected the change to the stack';
    attempt.outcome = 'failed';
    attempt.failure = { kind: 'stack', headline, output: escalation.details };
    attempt.answer = 'Undo the change to the stack, and do the work without it.';
  }
}

function offers({ options }: Escalation, answer: string): boolean {
  return options.some((option) => option.answer === answer);
}

function unusable(message: string, { options }: Escalation): KtrdrError {
  const hint = `Answer with one of: ${options.map((option) => option.answer).join(', ')}. The run still waits.`;
  return new KtrdrError('answer-invalid', message, { hint });
}
