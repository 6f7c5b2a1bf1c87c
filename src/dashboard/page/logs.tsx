import type { JSX } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { LogLine, Problem, SandboxView } from '../protocol.ts';
import { follow, problemOf } from './client.ts';
import { Note } from './components.tsx';

export interface LogSelection {
  id: string;
  service?: string;
}

interface Props {
  sandbox: SandboxView;
  service: string | undefined;
  /** Undefined closes the panel. */
  onChoose: (choice: LogSelection | undefined) => void;
}

const HUES = 5;
const NEAR_END_PX = 24;

export function Logs({ sandbox, service, onChoose }: Props): JSX.Element {
  const { lines: live, problem } = useLogLines(sandbox, service);
  const [filter, setFilter] = useState('');
  // Set while the user has scrolled up, so that new lines don't move the view.
  const [pausedLines, setPausedLines] = useState<NumberedLine[]>();
  const view = useRef<HTMLDivElement>(null);
  const names = [...new Set(sandbox.services.map(({ name }) => name))];
  const lines = (pausedLines ?? live).filter(({ text }) => text.toLowerCase().includes(filter.toLowerCase()));

  const close = () => onChoose(undefined);
  useEffect(() => {
    const opener = document.activeElement;
    const onKey = (event: KeyboardEvent) => event.key === 'Escape' && close();
    view.current?.focus();
    addEventListener('keydown', onKey);
    return () => {
      removeEventListener('keydown', onKey);
      if (opener instanceof HTMLElement) opener.focus();
    };
  }, []);
  useEffect(() => setPausedLines(undefined), [service, filter]);
  useLayoutEffect(() => {
    if (!pausedLines) view.current?.scrollTo({ top: view.current.scrollHeight });
  }, [pausedLines, live, filter]);

  const onScroll = ({ scrollHeight, scrollTop, clientHeight }: HTMLElement) =>
    setPausedLines(scrollHeight - scrollTop - clientHeight > NEAR_END_PX ? (pausedLines ?? live) : undefined);
  const followAgain = () => {
    setPausedLines(undefined);
    view.current?.focus();
  };
  const hueOf = (source: string) => names.indexOf(source.replace(/-\d+$/, '')) % HUES;

  return (
    <aside class="logs" aria-label={`Logs of ${sandbox.name}`}>
      <header>
        <h2>Logs of {sandbox.name}</h2>
        <select
          aria-label="Service"
          value={service ?? ''}
          onChange={(event) => onChoose({ id: sandbox.id, service: event.currentTarget.value || undefined })}
        >
          <option value="">All services</option>
          {names.map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
        <input
          type="search"
          aria-label="Filter"
          placeholder="Filter"
          onInput={(event) => setFilter(event.currentTarget.value)}
        />
        {pausedLines && (
          <button type="button" class="primary" onClick={followAgain}>
            Follow
          </button>
        )}
        <button type="button" class="close" title="Esc" onClick={close}>
          Close
        </button>
      </header>
      <Note problem={problem} />
      <div
        class="lines mono"
        role="log"
        aria-live="off"
        tabIndex={0}
        ref={view}
        onScroll={(event) => onScroll(event.currentTarget)}
      >
        {lines.map(({ number, source, text }) => (
          <div key={number}>
            <span class={`source hue-${hueOf(source)}`}>{source}</span> <span>{text}</span>
          </div>
        ))}
        {lines.length === 0 && <p class="advice">{live.length > 0 ? 'No line matches.' : 'No lines yet.'}</p>}
      </div>
    </aside>
  );
}

type NumberedLine = LogLine & { number: number };
type Log = { lines: NumberedLine[]; problem?: Problem };

const MAX_LINES = 2000;
const RENDER_MS = 200;
const RETRY_MS = 2000;

/** The latest lines of a sandbox's log, or of one service's. */
function useLogLines(sandbox: SandboxView, service: string | undefined): Log {
  const [log, setLog] = useState<Log>({ lines: [] });
  const [attempt, setAttempt] = useState(0);
  const path = `sandboxes/${sandbox.id}/logs${service ? `?service=${encodeURIComponent(service)}` : ''}`;
  // A stream follows only the containers that existed when it opened, so it is reopened when their states change.
  const states = sandbox.services.filter(({ name }) => name === (service ?? name)).map(({ state }) => state);

  useEffect(() => {
    const ended = new AbortController();
    let lines: NumberedLine[] = [];
    let count = 0;
    let renderTimer: number | undefined;
    const render = (problem?: Problem) => {
      renderTimer = undefined;
      if (!ended.signal.aborted) setLog({ lines, problem });
    };
    const add = (batch: LogLine[]) => {
      lines = [...lines, ...batch.map((line) => ({ ...line, number: count++ }))].slice(-MAX_LINES);
      renderTimer ??= window.setTimeout(() => render(), RENDER_MS);
    };
    void follow(path, ended.signal, add)
      .then(() => undefined, problemOf)
      .then((problem) => {
        clearTimeout(renderTimer);
        render(problem);
        // Retry, because a container can be replaced between two polls with no visible change of state.
        if (states.includes('running'))
          setTimeout(() => ended.signal.aborted || setAttempt(attempt + 1), RETRY_MS);
      });
    return () => ended.abort();
  }, [path, states.join(), attempt]);

  useEffect(() => setLog({ lines: [] }), [path]);
  return log;
}
