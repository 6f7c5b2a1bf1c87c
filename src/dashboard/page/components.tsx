import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import { visible } from '../../system/text.ts';
import type { Problem } from '../protocol.ts';
import { Link } from './router.tsx';
import type { Status, Tone } from './status.ts';

export function Masthead({ children }: { children: ComponentChildren }): JSX.Element {
  return (
    <header class="top">
      <Link to={undefined}>
        <img src="/icon.svg" alt="" /> ktrdr
      </Link>
      {children}
    </header>
  );
}

export function TaskLinks({ run, task }: { run: string; task: string }): JSX.Element {
  return (
    <p class="task-links">
      <Link to={{ run, tab: 'changes', task }}>Changes</Link>
      <Link to={{ run, tab: 'transcript', task }}>Transcript</Link>
    </p>
  );
}

/** Has a text label, so that the state is never shown by colour alone. */
export function Badge({ label, tone }: Status): JSX.Element {
  return <span class={`badge ${tone}`}>{label}</span>;
}

interface NoteProps {
  problem: Problem | undefined;
  tone?: Tone;
  onDismiss?: () => void;
}

export function Note({ problem, tone = 'bad', onDismiss }: NoteProps): JSX.Element | null {
  if (!problem) return null;
  const [headline, ...details] = problem.message.split('\n');
  return (
    <div class={`note ${tone}`} role="alert">
      <div>
        <strong>{headline}</strong>
        {details.length > 0 && <Output>{details.join('\n')}</Output>}
        {problem.hint && <p>{problem.hint}</p>}
      </div>
      {onDismiss && (
        <button type="button" onClick={onDismiss}>
          Dismiss
        </button>
      )}
    </div>
  );
}

// oxlint-disable-next-line no-control-regex -- a terminal's escape sequences begin with one.
const COLOUR = /\x1b\[[\d;]*m/g;

/** Focusable, so that it can be scrolled with the keyboard. */
export function Output({ children }: { children: string }): JSX.Element {
  return (
    <pre class="output" tabIndex={0}>
      {visible(children.replace(COLOUR, '').replace(/^\n+/, ''))}
    </pre>
  );
}

interface FoldProps {
  summary: string;
  startsOpen?: boolean;
  children: ComponentChildren;
}

/** Its content is rendered only while it is open. It never closes by itself. */
export function Fold({ summary, startsOpen = false, children }: FoldProps): JSX.Element {
  const [isOpen, setIsOpen] = useState(startsOpen);
  return (
    <details open={isOpen} onToggle={(event) => setIsOpen(event.currentTarget.open)}>
      <summary class="folding">{summary}</summary>
      {isOpen && children}
    </details>
  );
}

export function Empty({ command, children }: { command?: string; children: string }): JSX.Element {
  return (
    <p class="empty">
      {children} {command && <code>{command}</code>}
    </p>
  );
}
