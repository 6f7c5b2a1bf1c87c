import type { JSX } from 'preact';
import { choicesOf } from '../../../orchestrator/record/run.ts';
import { plural, visible } from '../../../system/text.ts';
import type { Answer, Escalation, RunSummary } from '../../protocol.ts';
import type { Actions } from '../client.ts';
import { Fold, Note, Output, TaskLinks } from '../components.tsx';
import { ActionButton, TextBox, useDraft } from '../controls.tsx';
import { needsPerson } from '../status.ts';

const BOX_LABELS: Partial<Record<Escalation['kind'], string>> = {
  question: 'Or answer in your own words',
  failure: 'Or retry with advice for the agent',
  budget: 'Or give another budget',
};

const CHANGES: Record<string, string> = { '+': 'good', '-': 'bad', '~': 'warn' };

interface Props {
  run: RunSummary;
  actions: Actions;
  /** Leaves the screen to the diff or the transcript. */
  isFolded: boolean;
}

/** A run's open questions, and any draft whose question has closed. */
export function Questions({ run, actions, isFolded }: Props): JSX.Element {
  const [drafts, updateDrafts] = useDraft<Record<string, string>>(`answers/${run.id}`, {});
  const setDraft = (id: string, text: string) => updateDrafts((others) => ({ ...others, [id]: text }));
  const open = needsPerson(run) ? run.escalations : [];
  // While an answer is on its way, the question may close before its draft is cleared.
  const unsent = Object.entries(actions.busy ? {} : drafts).filter(
    ([id, text]) => text.trim() !== '' && !open.some((escalation) => escalation.id === id),
  );
  const send = (escalationId: string, answer: Answer) =>
    actions.send('answer', { answer, escalationId }, () => 'text' in answer && setDraft(escalationId, ''));
  const questions = open.map((escalation) => (
    <Question
      key={escalation.id}
      run={run.id}
      escalation={escalation}
      busy={actions.busy}
      draft={drafts[escalation.id] ?? ''}
      onDraft={(text) => setDraft(escalation.id, text)}
      onAnswer={(answer) => send(escalation.id, answer)}
    />
  ));

  return (
    <>
      {unsent.map(([id, text]) => (
        <Note
          key={id}
          tone="warn"
          problem={{ message: `The question has closed, and this draft was not sent:\n${text}` }}
          onDismiss={() => setDraft(id, '')}
        />
      ))}
      {isFolded && open.length > 0 ? (
        <Fold summary={`${plural(open.length, 'question')} for you`}>{questions}</Fold>
      ) : (
        questions
      )}
    </>
  );
}

interface QuestionProps {
  run: string;
  escalation: Escalation;
  busy: boolean;
  draft: string;
  onDraft: (text: string) => void;
  onAnswer: (answer: Answer) => unknown;
}

function Question({ run, escalation, busy, draft, onDraft, onAnswer }: QuestionProps): JSX.Element {
  const { kind, taskId, question, details, recommendation } = escalation;
  const label = BOX_LABELS[kind];
  return (
    <div class="question" role="group" aria-label={question}>
      <p class="asked">{visible(question)}</p>
      {details &&
        (kind === 'failure' ? <Output>{details}</Output> : <ToApprove text={details} kind={kind} />)}
      {taskId && kind !== 'budget' && <TaskLinks run={run} task={taskId} />}
      <p class="muted">Recommended: {recommendation}</p>
      <ul class="options">
        {choicesOf(escalation).map(({ answer, description }) => (
          <li key={answer} class={description ? 'described' : ''}>
            <ActionButton disabled={busy} onPress={() => onAnswer({ option: answer })}>
              {visible(answer)}
            </ActionButton>
            {description && <span class="muted">{description}</span>}
          </li>
        ))}
      </ul>
      {label && (
        <TextBox
          label={label}
          verb="Answer"
          text={draft}
          disabled={busy}
          onChange={onDraft}
          onSubmit={() => onAnswer({ text: draft })}
        />
      )}
    </div>
  );
}

/** Never scrolled or truncated, so that the person sees everything that they approve. */
function ToApprove({ text, kind }: { text: string; kind: Escalation['kind'] }): JSX.Element {
  return (
    <ul
      class="difference mono"
      aria-label={kind === 'stack-change' ? 'Changes to the stack' : 'What it is about'}
    >
      {text.split('\n').map((line) => (
        <li key={line} class={CHANGES[line.charAt(0)] ?? 'warn'}>
          {visible(line)}
        </li>
      ))}
    </ul>
  );
}
