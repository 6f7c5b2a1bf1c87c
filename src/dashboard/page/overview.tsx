import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { RunSummary, SandboxView } from '../protocol.ts';
import { type Polled, usePolled } from './client.ts';
import { Empty, Masthead, Note } from './components.tsx';
import { type LogSelection, Logs } from './logs.tsx';
import { RunList } from './run-list.tsx';
import { SandboxCard } from './sandbox.tsx';
import { totals } from './status.ts';

export function Overview({ runs }: { runs: Polled<RunSummary[]> }): JSX.Element {
  // Polled apart from the runs, so that a hung Docker engine doesn't delay those.
  const sandboxes = usePolled<SandboxView[]>('sandboxes');
  const [logs, setLogs] = useState<LogSelection>();
  const followed = sandboxes.data?.find(({ id }) => id === logs?.id);
  const isSlow = sandboxes.isSlow && !runs.isSlow;

  return (
    <>
      <div class="page">
        <Masthead>{!runs.problem && <p>{totals(sandboxes.data ?? [], runs.data ?? [], isSlow)}</p>}</Masthead>
        <Note problem={runs.problem ?? sandboxes.problem} />
        <main class={runs.problem ? 'overview stale' : 'overview'}>
          {runs.data && <RunList runs={runs.data} refresh={runs.refresh} />}
          {(sandboxes.data || isSlow) && (
            <section class="sandboxes" aria-labelledby="sandboxes">
              <h2 id="sandboxes">Sandboxes</h2>
              <EngineNotes sandboxes={sandboxes.data} isSlow={isSlow} />
              {sandboxes.data?.length === 0 && (
                <Empty command="ktrdr sandbox create my-feature --up">
                  No sandboxes yet. In a Compose project:
                </Empty>
              )}
              {sandboxes.data?.map((sandbox) => (
                <SandboxCard
                  key={`${sandbox.host} ${sandbox.id}`}
                  sandbox={sandbox}
                  run={runs.data?.find(({ id }) => id === sandbox.run)}
                  refresh={sandboxes.refresh}
                  onLogs={(service) => setLogs({ id: sandbox.id, name: sandbox.name, service })}
                />
              ))}
              {sandboxes.data?.some(({ services }) => services.some(({ state }) => state === 'running')) && (
                <p class="muted">
                  A service's name opens its logs. Each .localhost name has cookies of its own.
                </p>
              )}
            </section>
          )}
        </main>
      </div>
      {logs && <Logs key={logs.id} selection={logs} sandbox={followed} onChoose={setLogs} />}
    </>
  );
}

/** One note for each engine or host that doesn't answer, however many sandboxes it has. */
function EngineNotes({ sandboxes, isSlow }: { sandboxes?: SandboxView[]; isSlow: boolean }): JSX.Element {
  const problems = new Map(sandboxes?.flatMap(({ problem, hint }) => (problem ? [[problem, hint]] : [])));
  const hint = sandboxes && 'The states below are from its last answer.';
  return (
    <>
      {isSlow && !sandboxes?.some(({ status }) => status === 'unknown') && (
        <Note tone="warn" problem={{ message: 'Docker is slow to answer', hint }} />
      )}
      {[...problems].map(([message, hint]) => (
        <Note key={message} problem={{ message, hint }} />
      ))}
    </>
  );
}
