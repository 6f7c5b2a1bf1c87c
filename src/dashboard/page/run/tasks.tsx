import type { JSX } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { dollars, duration, shortCommit } from '../../../orchestrator/record/format.ts';
import { nameOf } from '../../../orchestrator/record/run.ts';
import { plural, visible } from '../../../system/text.ts';
import type { AnswerEntry, AttemptEntry, RunDetails, RunSummary, TaskDetails } from '../../protocol.ts';
import { Badge, Fold, Output, TaskLinks } from '../components.tsx';
import { headingOf } from '../format.ts';
import { Link } from '../router.tsx';
import { isAtWork, type Status, taskStatus } from '../status.ts';

const ROLES: Record<AttemptEntry['role'], string> = {
  task: 'Attempt',
  fix: 'Fix',
  review: 'Review',
  scenario: 'Test',
  proof: 'Proof',
};

const OUTCOMES: Record<AttemptEntry['outcome'], Status> = {
  running: { label: 'started', tone: 'busy' },
  claimed: { label: 'not verified yet', tone: 'busy' },
  passed: { label: 'passed', tone: 'good' },
  failed: { label: 'failed', tone: 'bad' },
  asked: { label: 'asked a question', tone: 'warn' },
  'cut-short': { label: 'was cut short', tone: 'idle' },
  throttled: { label: "met a limit of the model's API", tone: 'idle' },
};

/** `chosen` is the task that the URL names. */
export function TaskList({ details, chosen }: { details: RunDetails; chosen?: string }): JSX.Element {
  return (
    <ol class="tasks" aria-label="Tasks">
      {details.tasks.map((task) => (
        <Task key={task.id} task={task} details={details} isChosen={task.id === chosen} />
      ))}
    </ol>
  );
}

function Task({
  task,
  details,
  isChosen,
}: {
  task: TaskDetails;
  details: RunDetails;
  isChosen: boolean;
}): JSX.Element {
  const { run } = details;
  const { id, history, commit } = task;
  const status = taskStatus(task, run);
  const item = useRef<HTMLLIElement>(null);
  useEffect(() => {
    if (isChosen) item.current?.focus();
  }, [isChosen]);

  return (
    <li class="card task" aria-label={nameOf(task)} tabIndex={-1} ref={item}>
      <header>
        <div class="title">
          <h2>{headingOf(task)}</h2>
          <Badge {...status} />
        </div>
        {history.length > 0 && <TaskLinks run={run.id} task={id} />}
        <p class="facts">
          <Dependencies task={task} details={details} />
          {task.sandbox && task.sandbox !== run.sandboxId && <span>in {task.sandbox}</span>}
          {commit && <span class="mono">{shortCommit(commit)}</span>}
          {task.files.length > 0 && <span>{plural(task.files.length, 'file')}</span>}
          {task.durationMs > 0 && <span>{duration(task.durationMs)}</span>}
          {task.costUsd > 0 && <span>{dollars(task.costUsd)}</span>}
        </p>
      </header>
      {isAtWork(run) && task.step && <p class="step">{task.step}</p>}
      {task.summary && <p class="prose">{visible(task.summary)}</p>}
      <Remarks task={task} run={run} />
      {task.text && (
        <Fold summary="What the plan says">
          <Output>{task.text}</Output>
        </Fold>
      )}
      {history.length > 0 && (
        <Fold summary={historyInBrief(task)} startsOpen={task.status !== 'completed'}>
          <ol class="history">
            {history.map((entry, index) =>
              entry.type === 'attempt' ? (
                <Attempt
                  key={index}
                  attempt={entry}
                  isLast={entry === history.findLast(({ type }) => type === 'attempt')}
                />
              ) : (
                <Answered key={index} entry={entry} />
              ),
            )}
          </ol>
        </Fold>
      )}
    </li>
  );
}

function Dependencies({ task, details }: { task: TaskDetails; details: RunDetails }): JSX.Element | null {
  if (task.kind !== 'task') return <span>after all of the above</span>;
  const needed = details.tasks.filter(({ id }) => task.dependsOn.includes(id));
  const isBlocked = needed.some(({ status }) => status !== 'completed' && status !== 'skipped');
  if (needed.length === 0) return null;
  return (
    <span>
      {isBlocked ? 'waits for ' : 'after '}
      {needed.map((other, index) => (
        <>
          {index > 0 && ', '}
          <Link to={{ run: details.run.id, task: other.id }}>{nameOf(other)}</Link>
          {other.status !== 'completed' && ` (${taskStatus(other, details.run).label})`}
        </>
      ))}
    </span>
  );
}

/** What a reviewer must not miss, so none of it is folded away. */
function Remarks({ task, run }: { task: TaskDetails; run: RunSummary }): JSX.Element | null {
  const assumptions = run.assumptions.filter(({ taskId }) => taskId === task.id);
  const remarks = [
    ...assumptions.map(({ question, answer }) => ['warn', 'Assumed', `${question} → ${answer}`]),
    ...task.warnings.map((text) => ['warn', 'Warning', text]),
    ...(task.findings ? [['warn', 'Open findings', task.findings]] : []),
    ...task.advice.map((text) => ['busy', 'Your advice', text]),
    ...(task.shelved ? [['idle', 'Its work is set aside in', task.shelved]] : []),
    ...task.rescued.map((ref) => ['idle', 'Discarded work', ref]),
  ] as [tone: string, label: string, text: string][];
  if (remarks.length === 0) return null;
  return (
    <ul class="remarks">
      {remarks.map(([tone, label, text]) => (
        <li key={label + text} class={tone}>
          <b>{label}:</b> {visible(text)}
        </li>
      ))}
    </ul>
  );
}

function historyInBrief({ attempts, failures, history }: TaskDetails): string {
  const answers = history.filter(({ type }) => type === 'answer').length;
  const parts = [
    plural(attempts, 'attempt'),
    failures.length > 0 && `${failures.length} failed`,
    answers > 0 && plural(answers, 'answer'),
  ];
  return parts.filter(Boolean).join(', ');
}

function Attempt({ attempt, isLast }: { attempt: AttemptEntry; isLast: boolean }): JSX.Element {
  const { role, number, failure, question, checks } = attempt;
  const { label, tone } = OUTCOMES[attempt.outcome];
  return (
    <li class={tone}>
      <p class="facts">
        <b>
          {ROLES[role]} {number} {label}
        </b>
        <span>
          {new Date(attempt.startedAt).toLocaleString([], { dateStyle: 'medium', timeStyle: 'short' })}
        </span>
        {attempt.durationMs > 0 && <span>{duration(attempt.durationMs)}</span>}
        {attempt.costUsd > 0 && <span>{dollars(attempt.costUsd)}</span>}
      </p>
      {question && <p class="prose">{visible(question.text)}</p>}
      {question && question.options.length > 0 && (
        <p class="muted">It offered: {question.options.join(' · ')}</p>
      )}
      {checks && (
        <p>It passed the gate{checks.length > 0 ? `, and: ${checks.join('; ')}` : '. No check applied.'}</p>
      )}
      {failure && <p class="prose">{visible(failure.headline)}</p>}
      {failure?.output && (
        <Fold summary="Output" startsOpen={isLast}>
          <Output>{failure.output}</Output>
        </Fold>
      )}
      {failure?.logs && (
        <Fold summary="The services' logs">
          <Output>{failure.logs}</Output>
        </Fold>
      )}
      {failure && attempt.summary && (
        <Fold summary="What the agent claimed">
          <p class="prose">{visible(attempt.summary)}</p>
        </Fold>
      )}
    </li>
  );
}

function Answered({ entry: { kind, question, answer } }: { entry: AnswerEntry }): JSX.Element {
  const [verb, words] =
    'giveUp' in answer
      ? ['You gave the run up']
      : 'option' in answer
        ? ['You chose:', answer.option]
        : ['You wrote:', answer.text];
  return (
    <li class="answer">
      {/* An agent's question and a failure stand just above. */}
      {kind !== 'question' && kind !== 'failure' && <p class="muted">{question}</p>}
      <p class="prose">
        <b>{verb}</b> {words}
      </p>
    </li>
  );
}
