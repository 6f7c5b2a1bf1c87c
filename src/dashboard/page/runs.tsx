import type { JSX } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { dollars, duration, shortCommit } from '../../orchestrator/record/format.ts';
import { isFinished, PROOF, SCENARIO } from '../../orchestrator/record/run.ts';
import { plural } from '../../system/text.ts';
import type { Answer, RunView, TaskSummary } from '../protocol.ts';
import { useActions } from './client.ts';
import { Badge, Empty, Note } from './components.tsx';
import { ago, runBadge } from './format.ts';
import { Question } from './question.tsx';

const RECENT = 3;
const MARKS = { pending: '○', running: '●', parked: '?', completed: '✓', skipped: '–', failed: '✕' };
const RANKS = { waiting: 0, running: 1, interrupted: 2, completed: 3, failed: 3 };

/** Waiting runs come first. They share one list with the rest, so that a card keeps its state when its status changes. */
export function RunList({ runs, refresh }: { runs: RunView[]; refresh: () => Promise<void> }): JSX.Element {
  const [showsAll, setShowsAll] = useState(false);
  const older = showsAll ? 0 : Math.max(0, runs.filter(isFinished).length - RECENT);
  const shown = runs.toSorted(byUrgency).slice(0, runs.length - older);
  const waiting = runs.filter(({ status }) => status === 'waiting').length;

  return (
    <section class={runs.every(isFinished) ? 'runs quiet' : 'runs'} aria-labelledby="runs">
      <h2>
        <span id="runs">Runs</span>
        <span role="status" class="attention">
          {waiting > 0 && `${waiting} waiting for you`}
        </span>
      </h2>
      {runs.length === 0 && (
        <Empty what="No runs yet. Give an agent a plan:" command="ktrdr orchestrator run plan.md" />
      )}
      {shown.map((run) => (
        <RunCard key={run.id} run={run} refresh={refresh} />
      ))}
      {older > 0 && (
        <button type="button" onClick={() => setShowsAll(true)}>
          Show {plural(older, 'older run')}
        </button>
      )}
    </section>
  );
}

/** A new question goes below the others, so that no card moves while the user types an answer. */
function byUrgency(a: RunView, b: RunView): number {
  if (a.status === 'waiting' && b.status === 'waiting') return a.updatedAt.localeCompare(b.updatedAt);
  return RANKS[a.status] - RANKS[b.status];
}

function RunCard({ run, refresh }: { run: RunView; refresh: () => Promise<void> }): JSX.Element {
  const { id, title, status, escalation } = run;
  const actions = useActions(`runs/${id}`, refresh);
  const card = useRef<HTMLElement>(null);
  const tasks = [...run.tasks, run.e2e, run.proof].filter((task) => task !== null);
  const done = run.tasks.filter((task) => task.status === 'completed').length;

  const act = async (verb: string, body?: object) => {
    await actions.send(verb, body);
    // The control that had the focus may be gone.
    if (document.activeElement === document.body) card.current?.focus({ preventScroll: true });
  };
  const answer = (given: Answer) => {
    if ('giveUp' in given && !confirm(`Give "${title}" up for good? Its commits and files stay.`)) return;
    void act('answer', { answer: given, escalationId: escalation?.id });
  };
  const button = (label: string, onClick: () => unknown) => (
    <button type="button" aria-disabled={actions.busy} onClick={onClick}>
      {label}
    </button>
  );

  return (
    <article class={`card run ${status}`} aria-label={`Run ${title}`} tabIndex={-1} ref={card}>
      <header>
        <div class="title">
          <h3 title={id}>{title}</h3>
          <Badge {...runBadge(run)} />
          <p class="facts">
            <span title={`In ${run.sandboxId}, on ${run.branch}`}>{run.sandbox}</span>
            <span>{ago(run.updatedAt, Date.now())}</span>
          </p>
        </div>
        <div class="buttons">
          <span class="cost" title={run.costEstimated ? 'Cost, partly estimated' : 'Cost'}>
            {run.costEstimated && '≈'}
            {dollars(run.costUsd)}
            {run.budgetUsd !== null && <small> of {dollars(run.budgetUsd)}</small>}
          </span>
          {run.inBackground && button('Pause', () => act('pause'))}
          {status === 'interrupted' && button('Resume', () => act('resume'))}
          {(status === 'interrupted' || status === 'waiting') &&
            button('Give up', () => answer({ giveUp: true }))}
        </div>
      </header>
      {status === 'waiting' && escalation && (
        <Question key={escalation.id} escalation={escalation} busy={actions.busy} onAnswer={answer} />
      )}
      {status === 'running' && run.step && <p class="step">{run.step}</p>}
      <Note problem={actions.problem} onDismiss={actions.dismiss} />
      <Note
        problem={run.error && run.error !== actions.problem?.message ? { message: run.error } : undefined}
      />
      <details open={!isFinished(run) && status !== 'waiting'}>
        <summary>
          {done} of {run.tasks.length} done
          <span class="segments" aria-hidden="true">
            {tasks.map((task) => (
              <span key={task.id} class={task.status} />
            ))}
          </span>
          {duration(run.durationMs)}
        </summary>
        <ol class="tasks">{tasks.map(taskRow)}</ol>
      </details>
    </article>
  );
}

function taskRow(task: TaskSummary): JSX.Element {
  const { id, title, status, attempts, commit, costUsd, summary, failures } = task;
  return (
    <li key={id} class={status}>
      <span class="mark" role="img" aria-label={status} title={status}>
        {MARKS[status]}
      </span>
      <span title={summary ?? undefined}>{id === SCENARIO || id === PROOF ? title : `${id}. ${title}`}</span>
      <span class="facts">
        {attempts > 1 && <span title={failures.join('\n')}>{attempts} attempts</span>}
        {commit && <span class="mono">{shortCommit(commit)}</span>}
        {costUsd > 0 && <span>{dollars(costUsd)}</span>}
      </span>
    </li>
  );
}
