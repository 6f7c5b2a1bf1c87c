import { once } from 'node:events';
import { type LoggedEvent, streamRunEvents } from '../../orchestrator/logs.ts';
import { runIds } from '../../orchestrator/record/store.ts';
import type { RunEvent } from '../../orchestrator/steps/context.ts';
import { pauseRun, stopRun, tellRun } from '../../remote/runs.ts';
import { KtrdrError } from '../../system/errors.ts';
import { inWords, type ProgressEvent } from '../../system/operation.ts';
import { type Colour, paint, printable } from '../format.ts';
import type { Terminal } from '../terminal.ts';
import { nextSteps, runLines } from './status.ts';

export async function logsCommand(
  terminal: Terminal,
  id: string | undefined,
  { follow }: { follow?: boolean },
): Promise<void> {
  const { stdout } = process;
  // Ctrl-C, or a reader such as `head` that has had enough, ends the following and leaves the run alone.
  const closed = new AbortController();
  stdout.once('error', () => closed.abort());
  const signal = AbortSignal.any([terminal.operation.signal, closed.signal]);
  const marginOf = margins();
  const onEntry = (event: LoggedEvent) =>
    stdout.write(
      `${terminal.json ? JSON.stringify(event) : logLines(event, marginOf(event)).join('\n')}\n`,
    ) || once(stdout, 'drain', { signal });
  try {
    const run = await streamRunEvents({ ...selected(terminal, id), follow, signal, onEntry });
    if (!terminal.json) terminal.result(run, () => nextSteps(run));
  } catch (error) {
    if (!signal.aborted) throw error;
  }
}

/** Returns the indent for each of a run's events, in order. Where agents' lines mix, it names their task. */
export function margins(): (event: RunEvent | ProgressEvent | LoggedEvent) => string {
  let isParallel = false;
  return (event) => {
    if (event.type === 'run-started') isParallel = event.run.parallel > 1;
    return isParallel && 'task' in event ? `    [${event.task}] ` : '    ';
  };
}

function logLines(event: LoggedEvent, margin: string): string[] {
  const [text, colour] = describe(event, margin);
  const time = new Date(event.at).toLocaleTimeString('sv-SE');
  return printable(text)
    .trimEnd()
    .split('\n')
    .map((line) => `${paint('dim', time)}  ${colour ? paint(colour, line) : line}`);
}

function describe(event: LoggedEvent, margin: string): [text: string, colour?: Colour] {
  const indented = (text: string) => text.trimEnd().replace(/^/gm, () => margin);
  switch (event.type) {
    case 'run-started':
      return [`Run ${event.run.id} started on ${new Date(event.at).toLocaleDateString('sv-SE')}`, 'bold'];
    case 'run-stopped':
      return [
        `Run ${event.paused ? 'paused' : event.status}${event.error ? `: ${event.error}` : ''}`,
        'bold',
      ];
    case 'agent-tool':
      return [indented(`${event.tool}: ${event.detail}`), 'dim'];
    case 'agent-text':
      return [indented(event.text), 'dim'];
    case 'notice':
      return [`Notice: ${event.message}${event.hint ? `\n  ${event.hint}` : ''}`, 'yellow'];
    case 'step':
      return [event.message, 'green'];
    case 'progress':
      return [event.message];
    default:
      return [indented(inWords(event)), 'dim'];
  }
}

export async function tellCommand(
  terminal: Terminal,
  first: string | undefined,
  second: string | undefined,
  { task }: { task?: string },
): Promise<void> {
  const [id, text] = second === undefined ? [undefined, first] : [first, second];
  if (text === undefined || runIds().includes(text)) {
    const hint = `Put it in quotes: ktrdr orchestrator tell ${text ? `${text} ` : ''}"Use the existing helper"`;
    throw new KtrdrError('usage', 'The advice is missing', { hint });
  }
  const run = await tellRun({ ...selected(terminal, id), text, task });
  terminal.result(run, () => [
    `✓ The next attempt of ${task === undefined ? '' : `task ${printable(task)} in `}${run.id} gets your advice`,
    ...(run.status === 'running'
      ? ['An agent that is at work now does not. To start a fresh one at once, pause the run and resume it.']
      : nextSteps(run)),
  ]);
}

export async function pauseCommand(terminal: Terminal, id: string | undefined): Promise<void> {
  const run = await pauseRun(selected(terminal, id));
  terminal.result(run, () => runLines(run));
}

export async function stopCommand(terminal: Terminal, id: string | undefined): Promise<void> {
  const run = await stopRun(selected(terminal, id));
  terminal.result(run, () => runLines(run));
}

function selected(terminal: Terminal, run: string | undefined) {
  return { run, sandbox: terminal.sandboxName, ...terminal.operation };
}
