import { costOf } from '../record/cost.ts';
import { dollars } from '../record/format.ts';
import {
  type AgentQuestion,
  allAttempts,
  type Escalation,
  type Failure,
  nameOf,
  type Run,
  type Task,
} from '../record/run.ts';

/** An escalation before it has an id. */
export type Ask = Omit<Escalation, 'id'>;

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
  const accept = {
    answer: 'accept',
    description: 'Commit the files as they are, if they pass verification.',
  };
  const canAccept = task.kind !== 'scenario';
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
      ...(canAccept ? [accept] : []),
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
  const [spent, budget] = [costOf(allAttempts(run)), run.options.budgetUsd ?? 0];
  // No dollar sign, which a shell would expand.
  const raised = (spent + Math.max(budget, 0.01)).toFixed(2);
  return {
    kind: 'budget',
    taskId: task.id,
    question: `The run has spent ${dollars(spent)} of its budget of ${dollars(budget)}. ${nameOf(task)} is not done.`,
    options: [
      { answer: raised, description: 'Raise the budget to this many dollars, or give another amount.' },
      STOP,
    ],
    recommendation: `${raised}, if the commits so far are worth their cost.`,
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
