import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { isFinished } from '../../orchestrator/record/run.ts';
import { plural } from '../../system/text.ts';
import type { RunSummary } from '../protocol.ts';
import { Empty } from './components.tsx';
import { RunCard } from './run/card.tsx';
import { inListOrder, needsPerson } from './status.ts';

const RECENT = 5;

/** One list for all runs, so that a card keeps its state when its status changes. */
export function RunList({
  runs,
  refresh,
}: {
  runs: RunSummary[];
  refresh: () => Promise<void>;
}): JSX.Element {
  const [showsAll, setShowsAll] = useState(false);
  const ordered = inListOrder(runs);
  const older = new Set(showsAll ? [] : ordered.filter(isFinished).slice(RECENT));
  const waiting = runs.filter(needsPerson).length;

  return (
    <section class={runs.every(isFinished) ? 'runs quiet' : 'runs'} aria-labelledby="runs">
      <h2>
        <span id="runs">Runs</span>
        <span role="status" class="attention">
          {waiting > 0 && `${waiting} waiting for you`}
        </span>
      </h2>
      {runs.length === 0 && (
        <Empty command="ktrdr orchestrator run plan.md">No runs yet. Give an agent a plan:</Empty>
      )}
      {ordered.map((run) => !older.has(run) && <RunCard key={run.id} run={run} refresh={refresh} />)}
      {older.size > 0 && (
        <button type="button" onClick={() => setShowsAll(true)}>
          Show {plural(older.size, 'older run')}
        </button>
      )}
    </section>
  );
}
