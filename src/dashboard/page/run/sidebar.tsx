import type { JSX } from 'preact';
import { describeBase } from '../../../orchestrator/record/format.ts';
import { isFinished } from '../../../orchestrator/record/run.ts';
import type { RunDetails } from '../../protocol.ts';
import { Note } from '../components.tsx';
import { TextBox, useDraft } from '../controls.tsx';
import { count } from '../format.ts';
import { useRunActions } from './card.tsx';

interface Props {
  details: RunDetails;
  refresh: () => Promise<void>;
}

/** What is true of the run as a whole. */
export function Sidebar({ details, refresh }: Props): JSX.Element {
  const { run } = details;
  const tokens = `${count(run.tokens)}${run.tokenBudget === null ? '' : ` of ${count(run.tokenBudget)}`}`;
  const mode = [run.unattended && 'unattended', run.parallel > 1 && `${run.parallel} tasks at once`];
  const facts = {
    'To make it ready for a pull request':
      run.status === 'completed' && !run.sandboxGone && `ktrdr orchestrator finish ${run.id}`,
    Run: run.id,
    Plan: run.plan,
    'Starts from': describeBase(run),
    Mode: mode.filter(Boolean).join(', '),
    Folder: !run.sandboxGone && run.path,
    Checks: run.checks.join('\n') || 'none, so only the gate verifies a task',
    Tokens: (run.tokens > 0 || run.tokenBudget !== null) && tokens,
    Report: run.status !== 'running' && run.report,
    'Prompts and raw output': run.transcripts,
  };
  return (
    <aside class="sidebar" aria-label="About the run">
      {run.warnings.map((message) => (
        <Note key={message} tone="warn" problem={{ message }} />
      ))}
      <AdviceBox details={details} refresh={refresh} />
      <dl class="card">
        {Object.entries(facts).map(
          ([name, value]) =>
            value && (
              <div key={name}>
                <dt>{name}</dt>
                <dd class="mono">{value}</dd>
              </div>
            ),
        )}
      </dl>
    </aside>
  );
}

function AdviceBox({ details: { run, waitingAdvice }, refresh }: Props): JSX.Element | null {
  const [text, updateText] = useDraft(`advice/${run.id}`, '');
  const actions = useRunActions(run, refresh);
  const clear = () => updateText(() => '');
  if (isFinished(run) || run.sandboxGone) {
    const message = `The run has ended, and this advice was not sent:\n${text}`;
    return text.trim() === '' ? null : <Note tone="warn" problem={{ message }} onDismiss={clear} />;
  }
  return (
    <div class="card">
      <TextBox
        label="Advice for the next attempt"
        verb="Tell"
        rows={3}
        text={text}
        disabled={actions.busy}
        onChange={(changed) => updateText(() => changed)}
        onSubmit={() => actions.send('tell', { text }, clear)}
      />
      <Note problem={actions.problem} onDismiss={actions.dismiss} />
      {waitingAdvice.length > 0 && (
        <ul class="remarks" role="status">
          {waitingAdvice.map((advice) => (
            <li key={advice} class="busy">
              <b>Waits for the next attempt:</b> {advice}
            </li>
          ))}
        </ul>
      )}
    </div>
  );
}
