import type { JSX } from 'preact';
import { useRef } from 'preact/hooks';
import { dollars, duration } from '../../../orchestrator/record/format.ts';
import { isFinished } from '../../../orchestrator/record/run.ts';
import { plural } from '../../../system/text.ts';
import type { RunSummary } from '../../protocol.ts';
import { type Actions, useActions } from '../client.ts';
import { Badge, Note } from '../components.tsx';
import { ActionButton } from '../controls.tsx';
import { ago } from '../format.ts';
import { Link, type RunRoute } from '../router.tsx';
import { allTasks, isAtWork, needsPerson, progressOf, runStatus, taskStatus } from '../status.ts';
import { Questions } from './questions.tsx';

const SHORTFALLS_SHOWN = 3;

interface Props {
  run: RunSummary;
  refresh: () => Promise<void>;
  /** Where it heads the run's own page: that page. */
  route?: RunRoute;
}

/** Where a run stands, what it asks, and the buttons that steer it. */
export function RunCard({ run, refresh, route }: Props): JSX.Element {
  const { id, title, error, problem } = run;
  const card = useRef<HTMLElement>(null);
  const actions = useRunActions(run, async () => {
    await refresh();
    // The control that had the focus may be gone.
    requestAnimationFrame(() => {
      if (document.activeElement === document.body) card.current?.focus({ preventScroll: true });
    });
  });

  return (
    <article
      class={needsPerson(run) ? 'card run asks' : 'card run'}
      aria-label={`Run ${title}`}
      tabIndex={-1}
      ref={card}
    >
      <header>
        <div class="title">
          {route ? (
            <h1>{title}</h1>
          ) : (
            <h3>
              <Link to={{ run: id }}>{title}</Link>
            </h3>
          )}
          <Badge {...runStatus(run)} />
        </div>
        <Buttons run={run} actions={actions} />
        <p class="facts">
          <span>{run.project}</span>
          <span class="mono">{run.branch}</span>
          <span>{run.sandboxGone ? 'its sandbox is gone' : `in ${run.sandbox}`}</span>
          {run.host && <span>on host {run.host}</span>}
          <span>{ago(run.updatedAt, Date.now())}</span>
        </p>
      </header>
      <Progress run={run} />
      {isAtWork(run) && run.step && <p class="step">{run.step}</p>}
      {run.sandboxGone && !isFinished(run) && (
        <Note
          tone="warn"
          problem={{
            message: `Sandbox ${run.sandbox} is gone, so this run can't continue`,
            hint: `Its commits are on ${run.branch}.`,
          }}
        />
      )}
      {problem && (route || !isFinished(run)) && (
        <Note tone="warn" problem={{ message: problem, hint: 'The run is shown as it was last seen.' }} />
      )}
      <Note problem={actions.problem} onDismiss={actions.dismiss} />
      {error && error !== actions.problem?.message && <Note problem={{ message: error }} />}
      <Questions run={run} actions={actions} isFolded={route?.tab !== undefined} />
    </article>
  );
}

/** An error is dropped once the run has another status or another question. */
export function useRunActions(run: RunSummary, refresh: () => Promise<void>): Actions {
  const state = [run.status, ...run.escalations.map(({ id }) => id)].join();
  return useActions(`runs/${run.id}`, state, refresh);
}

function Buttons({ run, actions }: { run: RunSummary; actions: Actions }): JSX.Element {
  const button = (label: string, verb: string, confirmation?: string) => (
    <ActionButton
      key={verb}
      disabled={actions.busy}
      confirmation={confirmation}
      onPress={() => actions.send(verb)}
    >
      {label}
    </ActionButton>
  );
  return (
    <div class="buttons">
      {run.status === 'running' && button('Pause', 'pause')}
      {run.status === 'interrupted' && !run.sandboxGone && button('Resume', 'resume')}
      {!isFinished(run) &&
        button('Give up', 'stop', `Give "${run.title}" up for good? Its commits and files stay.`)}
    </div>
  );
}

function Progress({ run }: { run: RunSummary }): JSX.Element {
  const { done, shortfalls } = progressOf(run);
  const warnings = [run, ...allTasks(run)].flatMap(({ warnings }) => warnings).length;
  const more = shortfalls.length - SHORTFALLS_SHOWN;
  return (
    <div class="progress">
      <div class="segments" aria-hidden="true">
        {allTasks(run).map((task) => (
          <span key={task.id} class={taskStatus(task, run).tone} />
        ))}
      </div>
      <p class="facts">
        <span>{done}</span>
        {shortfalls.slice(0, SHORTFALLS_SHOWN).map(({ label, tone }) => (
          <span key={label} class={`state ${tone}`}>
            {label}
          </span>
        ))}
        {more > 0 && <span>and {more} more</span>}
        {run.assumptions.length > 0 && (
          <span class="state warn">{plural(run.assumptions.length, 'assumption')}</span>
        )}
        {warnings > 0 && <span class="state warn">{plural(warnings, 'warning')}</span>}
      </p>
      <p class="facts">
        <span>{duration(run.durationMs)}</span>
        <span>
          {run.costEstimated && 'about '}
          <b>{dollars(run.costUsd)}</b>
          {run.budgetUsd !== null && ` of ${dollars(run.budgetUsd)}`}
        </span>
      </p>
    </div>
  );
}
