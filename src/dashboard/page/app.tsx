import { type JSX, render } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { plural } from '../../system/text.ts';
import type { RunView, SandboxView } from '../protocol.ts';
import { storeToken, usePolled } from './client.ts';
import { Empty, Note } from './components.tsx';
import { memoryOf } from './format.ts';
import { type LogSelection, Logs } from './logs.tsx';
import { RunList } from './runs.tsx';
import { SandboxCard } from './sandbox.tsx';

function App(): JSX.Element {
  // Polled separately, so that a hung Docker engine doesn't delay the runs.
  const sandboxes = usePolled<SandboxView[]>('sandboxes');
  const runs = usePolled<RunView[]>('runs');
  const [logs, setLogs] = useState<LogSelection>();
  const followed = sandboxes.data?.find(({ id }) => id === logs?.id);

  const waiting = runs.data?.filter(({ status }) => status === 'waiting').length ?? 0;
  useEffect(() => {
    document.title = waiting > 0 ? `(${waiting}) Waiting for you · ktrdr` : 'ktrdr';
  }, [waiting]);

  return (
    <>
      <div class="page">
        <header class="top">
          <h1>
            <img src="/icon.svg" alt="" /> ktrdr
          </h1>
          {sandboxes.data && runs.data && <p>{totals(sandboxes.data, runs.data)}</p>}
        </header>
        <Note problem={runs.problem ?? sandboxes.problem} />
        <main class={runs.problem ? 'stale' : ''}>
          {runs.data && <RunList runs={runs.data} refresh={runs.refresh} />}
          {sandboxes.data && (
            <section class="sandboxes" aria-labelledby="sandboxes">
              <h2 id="sandboxes">Sandboxes</h2>
              {sandboxes.data.length === 0 && (
                <Empty
                  what="No sandboxes yet. In a Compose project:"
                  command="ktrdr sandbox create my-feature --up"
                />
              )}
              {sandboxes.data.map((sandbox) => (
                <SandboxCard
                  key={sandbox.id}
                  sandbox={sandbox}
                  run={runs.data?.find(({ sandboxId }) => sandboxId === sandbox.id)}
                  refresh={sandboxes.refresh}
                  onLogs={(service) => setLogs({ id: sandbox.id, service })}
                />
              ))}
            </section>
          )}
        </main>
      </div>
      {followed && <Logs key={followed.id} sandbox={followed} service={logs?.service} onChoose={setLogs} />}
    </>
  );
}

function totals(sandboxes: SandboxView[], runs: RunView[]): string {
  const up = sandboxes.filter(({ services }) => services.some(({ state }) => state === 'running'));
  const working = runs.filter(({ status }) => status === 'running');
  const parts = [
    sandboxes.length > 0 && `${up.length} of ${sandboxes.length} up`,
    memoryOf(sandboxes.flatMap(({ services }) => services)),
    working.length > 0 && `${plural(working.length, 'agent')} at work`,
  ];
  return parts.filter(Boolean).join(' · ');
}

storeToken();
// Pasting a new dashboard's URL changes only the fragment, which doesn't reload the page.
addEventListener('hashchange', storeToken);
render(<App />, document.body);
