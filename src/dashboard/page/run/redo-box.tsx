import type { JSX, Ref } from 'preact';
import type { RunSummary, TaskDetails } from '../../protocol.ts';
import { Note } from '../components.tsx';
import { TextBox } from '../controls.tsx';
import { headingOf } from '../format.ts';
import { navigate } from '../router.tsx';
import { useRunActions } from './card.tsx';

export interface Comment {
  text: string;
  /** The id of the task to redo. */
  task?: string;
}

interface Props {
  run: RunSummary;
  finished: TaskDetails[];
  target: TaskDetails | undefined;
  text: string;
  input: Ref<HTMLTextAreaElement>;
  onChange: (change: Partial<Comment>) => void;
  refresh: () => Promise<void>;
}

/** The box in which a comment on the diff starts a `redo`. */
export function RedoBox({ run, finished, target, text, input, onChange, refresh }: Props): JSX.Element {
  const actions = useRunActions(run, refresh);
  const obstacle = run.sandboxGone
    ? 'The sandbox is gone, so no task can be redone.'
    : run.status === 'running' && 'Pause the run, or let it end, to redo a task.';
  const showProgress = () => {
    onChange({ text: '', task: undefined });
    navigate({ run: run.id, task: target?.id });
  };
  return (
    <div class="card">
      <TextBox
        label="What should change?"
        verb="Redo"
        rows={4}
        text={text}
        inputRef={input}
        disabled={actions.busy || !target || Boolean(obstacle)}
        onChange={(changed) => onChange({ text: changed })}
        onSubmit={() => actions.send('redo', { task: target?.id, advice: text }, showProgress)}
      >
        <select
          aria-label="Task to redo"
          value={target?.id ?? ''}
          onChange={(event) => onChange({ task: event.currentTarget.value })}
        >
          <option value="" disabled>
            Choose a task
          </option>
          {finished.map((task) => (
            <option key={task.id} value={task.id}>
              {headingOf(task)}
            </option>
          ))}
        </select>
      </TextBox>
      <p class="muted">
        {obstacle ||
          "An agent changes the task's work on top of the branch, and it is verified again. Click a line's number to quote it."}
      </p>
      <Note problem={actions.problem} onDismiss={actions.dismiss} />
    </div>
  );
}
