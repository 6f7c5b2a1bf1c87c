import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { choicesOf } from '../../orchestrator/record/run.ts';
import type { Answer, Escalation } from '../protocol.ts';
import { Output } from './components.tsx';

interface Props {
  escalation: Escalation;
  busy: boolean;
  onAnswer: (answer: Answer) => void;
}

const BOX_LABELS: Record<Escalation['kind'], string | undefined> = {
  question: 'Or answer in your own words',
  failure: 'Or retry with advice for the agent',
  budget: 'Or another budget',
  'stack-change': undefined,
  'protected-work': undefined,
  'lost-commit': undefined,
};

const CHANGES: Record<string, string> = { '+': 'good', '-': 'bad', '~': 'warn' };

export function Question({ escalation, busy, onAnswer }: Props): JSX.Element {
  const { kind, question, details, recommendation } = escalation;
  const label = BOX_LABELS[kind];
  return (
    <div class="question">
      <p class="asked">{question}</p>
      {details && (kind === 'stack-change' ? <StackDiff text={details} /> : <Output>{details}</Output>)}
      <p class="advice">Recommended: {recommendation}</p>
      <ul class="options">
        {choicesOf(escalation).map(({ answer, description }) => (
          <li key={answer} class={description ? 'described' : ''}>
            <button type="button" aria-disabled={busy} onClick={() => onAnswer({ option: answer })}>
              {answer}
            </button>
            {description && <span class="advice">{description}</span>}
          </li>
        ))}
      </ul>
      {label && <AnswerBox label={label} busy={busy} onAnswer={onAnswer} />}
    </div>
  );
}

/** Never scrolled or truncated, so that the user sees everything that they approve. */
function StackDiff({ text }: { text: string }): JSX.Element {
  return (
    <ul class="difference mono" aria-label="Changes to the stack">
      {text.split('\n').map((line) => (
        <li key={line} class={CHANGES[line.charAt(0)]}>
          {line}
        </li>
      ))}
    </ul>
  );
}

function AnswerBox({ label, busy, onAnswer }: Omit<Props, 'escalation'> & { label: string }): JSX.Element {
  const [text, setText] = useState('');
  const submit = (event: Event) => {
    event.preventDefault();
    if (text.trim() !== '') onAnswer({ text });
  };
  return (
    <form onSubmit={submit}>
      <textarea
        rows={1}
        aria-label={label}
        placeholder={label}
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
        onKeyDown={(event) => event.key === 'Enter' && (event.ctrlKey || event.metaKey) && submit(event)}
      />
      <button type="submit" class="primary" title="Ctrl+Enter" aria-disabled={busy || text.trim() === ''}>
        Answer
      </button>
    </form>
  );
}
