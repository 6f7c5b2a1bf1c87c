import type { JSX } from 'preact';
import type { RunDetails, RunSummary } from '../../protocol.ts';
import { usePolled } from '../client.ts';
import { Masthead, Note } from '../components.tsx';
import { headingOf } from '../format.ts';
import { Link, navigate, type RunRoute } from '../router.tsx';
import { RunCard } from './card.tsx';
import { Changes } from './changes.tsx';
import { Sidebar } from './sidebar.tsx';
import { TaskList } from './tasks.tsx';
import { Transcript } from './transcript.tsx';

const TABS = [
  ['Tasks', undefined],
  ['Changes', 'changes'],
  ['Transcript', 'transcript'],
] as const;

/** `listed` is the run as the overview has it, which is all there is while its host doesn't answer. */
export function RunPage({ route, listed }: { route: RunRoute; listed?: RunSummary }): JSX.Element {
  const { data, problem, refresh } = usePolled<RunDetails>(`runs/${route.run}`);
  const run = data && !listed?.problem ? data.run : listed;
  return (
    <div class="page">
      <Masthead>
        <Link to={undefined}>All runs and sandboxes</Link>
      </Masthead>
      {!run?.problem && <Note problem={problem} />}
      {run && (
        <main class={problem && !run.problem ? 'run-page stale' : 'run-page'}>
          <RunCard run={run} refresh={refresh} route={route} />
          {data && <Tabs route={route} details={{ ...data, run }} refresh={refresh} />}
        </main>
      )}
    </div>
  );
}

interface TabsProps {
  route: RunRoute;
  details: RunDetails;
  refresh: () => Promise<void>;
}

function Tabs({ route, details, refresh }: TabsProps): JSX.Element {
  const { tab, task } = route;
  return (
    <>
      <nav class="tabs" aria-label="Parts of the run">
        {TABS.map(([label, name]) => (
          <Link key={label} to={{ ...route, tab: name }} isCurrent={name === tab}>
            {label}
          </Link>
        ))}
        {tab && <TaskFilter route={route} tasks={details.tasks} />}
      </nav>
      {tab === undefined && (
        <div class="with-sidebar">
          <TaskList details={details} chosen={task} />
          <Sidebar details={details} refresh={refresh} />
        </div>
      )}
      {tab === 'changes' && <Changes key={task} details={details} task={task} refresh={refresh} />}
      {tab === 'transcript' && <Transcript run={details.run} task={task} />}
    </>
  );
}

function TaskFilter({ route, tasks }: { route: RunRoute; tasks: RunDetails['tasks'] }): JSX.Element {
  const begun = tasks.filter(({ id, history }) => history.length > 0 || id === route.task);
  return (
    <select
      aria-label="Show"
      value={route.task ?? ''}
      onChange={(event) => navigate({ ...route, task: event.currentTarget.value || undefined })}
    >
      <option value="">The whole run</option>
      {begun.map((task) => (
        <option key={task.id} value={task.id}>
          {headingOf(task)}
        </option>
      ))}
    </select>
  );
}
