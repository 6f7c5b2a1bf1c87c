import type { JSX } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { SandboxView } from '../protocol.ts';
import { type NumberedLine, useLogLines } from './log-lines.ts';
import { Note } from './parts.tsx';

export interface LogChoice {
  id: string;
  service?: string;
}

interface Props {
  sandbox: SandboxView;
  service: string | undefined;
  /** Undefined closes the panel. */
  onChoose: (choice: LogChoice | undefined) => void;
}

const HUES = 5;
const NEAR_END_PX = 24;

export function Logs({ sandbox, service, onChoose }: Props): JSX.Element {
  const { lines: live, problem } = useLogLines(sandbox, service);
  const [filter, setFilter] = useState('');
  // While the reader has scrolled back, the lines stand still.
  const [held, setHeld] = useState<NumberedLine[]>();
  const view = useRef<HTMLDivElement>(null);
  const names = [...new Set(sandbox.services.map(({ name }) => name))];
  const lines = (held ?? live).filter(({ text }) => text.toLowerCase().includes(filter.toLowerCase()));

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
  useEffect(() => setHeld(undefined), [service, filter]);
  useLayoutEffect(() => {
    if (!held) view.current?.scrollTo({ top: view.current.scrollHeight });
  }, [held, live, filter]);

  const onScroll = ({ scrollHeight, scrollTop, clientHeight }: HTMLElement) =>
    setHeld(scrollHeight - scrollTop - clientHeight > NEAR_END_PX ? (held ?? live) : undefined);
  const followAgain = () => {
    setHeld(undefined);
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
        {held && (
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
