import { waitingAdvice } from './advice.ts';
import { type AnsweredEscalation, type Attempt, findingsOf, type Run, type Task } from './run.ts';
import { readPlannedTexts } from './store.ts';
import { type RunSummary, summarize, summarizeTask, type TaskSummary } from './summary.ts';

/** A run with all that happened to each task. It is too large to list, so only `runDetails` returns it. */
export interface RunDetails {
  run: RunSummary;
  /** The plan's tasks, and then the tests that follow them. */
  tasks: TaskDetails[];
  /** What a person has told the run, and no attempt has had yet. */
  waitingAdvice: string[];
}

export interface TaskDetails extends TaskSummary, Pick<Task, 'kind' | 'dependsOn' | 'step'> {
  /** What the plan says. */
  text?: string;
  advice: string[];
  /** What the latest reviewer found. */
  findings?: string;
  /** Oldest first. */
  history: (AttemptEntry | AnswerEntry)[];
}

export interface AttemptEntry
  extends Pick<
    Attempt,
    'role' | 'outcome' | 'startedAt' | 'durationMs' | 'costUsd' | 'summary' | 'failure' | 'question'
  > {
  type: 'attempt';
  /** As in the names of its prompt and its transcript. */
  number: number;
  /** The checks that it passed, if it was verified. */
  checks?: string[];
}

export interface AnswerEntry extends Omit<AnsweredEscalation, 'afterAttempt'> {
  type: 'answer';
}

export function describeRun(run: Run, isDriven: boolean): RunDetails {
  const texts = readPlannedTexts(run.id);
  const describe = (task: Task): TaskDetails => ({
    ...summarizeTask(task),
    kind: task.kind,
    dependsOn: task.dependsOn,
    step: task.step,
    text: texts.get(task.id),
    advice: task.advice?.map(({ text }) => text) ?? [],
    findings: findingsOf(task),
    history: historyOf(task),
  });
  return {
    run: summarize(run, isDriven),
    tasks: run.tasks.map(describe),
    waitingAdvice: waitingAdvice(run).map(({ text }) => text),
  };
}

function historyOf({ attempts, answered = [] }: Task): TaskDetails['history'] {
  const answersAfter = (number: number) =>
    answered.flatMap(({ afterAttempt, ...entry }): AnswerEntry[] =>
      afterAttempt === number ? [{ type: 'answer', ...entry }] : [],
    );
  const entries = attempts.flatMap((attempt, index) => {
    const { role, outcome, startedAt, durationMs, costUsd, summary, failure, question } = attempt;
    const facts = { role, outcome, startedAt, durationMs, costUsd, summary, failure, question };
    const entry: AttemptEntry = {
      type: 'attempt',
      number: index + 1,
      ...facts,
      checks: attempt.verification?.checks,
    };
    const answers = answersAfter(entry.number);
    return [entry, ...(answers.length > 0 ? answers : answerOfEarlierRelease(attempt))];
  });
  return [...answersAfter(0), ...entries];
}

/** Earlier releases kept only the words that went to the next agent. */
function answerOfEarlierRelease({ answer, assumed, question, failure }: Attempt): AnswerEntry[] {
  if (!answer || assumed) return [];
  const asked = question?.text ?? failure?.headline ?? '';
  return [
    { type: 'answer', kind: question ? 'question' : 'failure', question: asked, answer: { text: answer } },
  ];
}
