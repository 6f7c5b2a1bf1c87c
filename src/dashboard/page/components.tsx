import type { ComponentChildren, JSX } from 'preact';
import type { Problem } from '../protocol.ts';
import type { BadgeProps, Tone } from './format.ts';

/** Has a text label, so that the state is never shown by colour alone. */
export function Badge({ label, tone }: BadgeProps): JSX.Element {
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
        {details.length > 0 && <Output>{details.join('\n').replace(/^\n+/, '')}</Output>}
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

/** Focusable, so that it can be scrolled with the keyboard. */
export function Output({ children }: { children: ComponentChildren }): JSX.Element {
  return (
    <pre class="output" tabIndex={0}>
      {children}
    </pre>
  );
}

export function Empty({ what, command }: { what: string; command: string }): JSX.Element {
  return (
    <p class="empty">
      {what} <code>{command}</code>
    </p>
  );
}
