import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { LogLine, Problem, SandboxView } from '../protocol.ts';
import { follow, problemOf } from './client.ts';
import { Note } from './components.tsx';
import { useTail } from './tail.tsx';

export interface LogSelection extends Pick<SandboxView, 'id' | 'name'> {
  service?: string;
}

interface Props {
  selection: LogSelection;
  /** Undefined once it has been destroyed. */
  sandbox: SandboxView | undefined;
  /** Undefined closes the panel. */
  onChoose: (choice: LogSelection | undefined) => void;
}

const HUES = 5;

export function Logs({ selection, sandbox, onChoose }: Props): JSX.Element {
  const { name, service } = selection;
  const services = sandbox?.services ?? [];
  const states = services.filter((other) => other.name === (service ?? other.name)).map(({ state }) => state);
  const { lines: live, problem } = useLogLines(selection, states);
  const { view, shown, controls, passesFilter } = useTail(live, service);
  const names = [...new Set([...services.map((other) => other.name), ...(service ? [service] : [])])];
  const lines = shown.filter(({ text }) => passesFilter(text));
  const ending = whyNoMoreLines(sandbox, states);

  const close = () => onChoose(undefined);
  useEffect(() => {
    const opener = document.activeElement;
    const onKey = (event: KeyboardEvent) => event.key === 'Escape' && close();
    view.ref.current?.focus();
    addEventListener('keydown', onKey);
    return () => {
      removeEventListener('keydown', onKey);
      if (opener instanceof HTMLElement) opener.focus();
    };
  }, []);
  const hueOf = (source: string) => names.indexOf(source.replace(/-\d+$/, '')) % HUES;

  return (
    <aside class="logs" aria-label={`Logs of ${name}`}>
      <header>
        <h2>Logs of {name}</h2>
        <select
          aria-label="Service"
          value={service ?? ''}
          onChange={(event) => onChoose({ ...selection, service: event.currentTarget.value || undefined })}
        >
          <option value="">All services</option>
          {names.map((option) => (
            <option key={option}>{option}</option>
          ))}
        </select>
        {controls}
        <button type="button" class="close" aria-keyshortcuts="Escape" onClick={close}>
          Close (Esc)
        </button>
      </header>
      <Note tone={ending ? 'warn' : 'bad'} problem={ending ? { message: ending } : problem} />
      <div class="lines mono" {...view}>
        {lines.map(({ number, source, text }) => (
          <div key={number}>
            <span class={`source hue-${hueOf(source)}`}>{source}</span> <span>{text}</span>
          </div>
        ))}
        {lines.length === 0 && <p class="muted">{live.length > 0 ? 'No line matches.' : 'No lines yet.'}</p>}
      </div>
    </aside>
  );
}

function whyNoMoreLines(sandbox: SandboxView | undefined, states: string[]): string | undefined {
  if (!sandbox) return 'The sandbox is gone, so no more lines will come';
  if (sandbox.problem) return 'Docker is unreachable, so no new lines can be read';
  return states.every((state) => state === 'missing')
    ? 'There is no container now, so no new lines will come'
    : undefined;
}

type NumberedLine = LogLine & { number: number };
type Log = { lines: NumberedLine[]; problem?: Problem };

const MAX_LINES = 2000;
const RENDER_MS = 200;
const RETRY_MS = 2000;

/**
 * The latest lines of a sandbox's log, or of one service's. A stream follows only the containers that existed when it
 * opened, so it is reopened when their `states` change. The old lines stay until it has new ones.
 */
function useLogLines({ id, service }: LogSelection, states: string[]): Log {
  const [log, setLog] = useState<Log>({ lines: [] });
  const [attempt, setAttempt] = useState(0);
  const path = `sandboxes/${id}/logs${service ? `?service=${encodeURIComponent(service)}` : ''}`;

  useEffect(() => {
    const ended = new AbortController();
    let lines: NumberedLine[] = [];
    let count = 0;
    let renderTimer: number | undefined;
    const render = (problem?: Problem) => {
      renderTimer = undefined;
      if (!ended.signal.aborted) setLog((old) => ({ lines: lines.length > 0 ? lines : old.lines, problem }));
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
