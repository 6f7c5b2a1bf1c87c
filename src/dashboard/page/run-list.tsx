import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { isFinished } from '../../orchestrator/record/run.ts';
import { plural } from '../../system/text.ts';
import type { RunView } from '../protocol.ts';
import { Empty } from './components.tsx';
import { RunCard } from './run.tsx';

const RECENT = 3;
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
