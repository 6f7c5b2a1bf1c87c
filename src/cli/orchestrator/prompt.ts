import type { RunSummary } from '../../orchestrator/record/summary.ts';
import { answerRun, resumeRun } from '../../orchestrator/resume.ts';
import { ExitCode } from '../../system/error-codes.ts';
import { hasCode, messageOf } from '../../system/errors.ts';
import type { Terminal } from '../terminal.ts';
import { followOne } from './progress.ts';
import { escalationLines, runLines } from './render.ts';

/** Puts a run's questions to the person at the terminal, if there is one, and then shows how it ended. */
export async function promptUntilDone(terminal: Terminal, first: RunSummary): Promise<void> {
  let run = first;
  while (run.escalation && terminal.interactive) {
    for (const line of ['', ...escalationLines(run.escalation)]) terminal.log(line);
    const answered = await promptForAnswer(terminal, run);
    if (!answered) break;
    run = answered.status === 'failed' ? answered : await resumeRun({ run: run.id, ...followOne(terminal) });
  }
  terminal.result(run, () => ['', ...runLines(run)]);
  process.exitCode = exitCodeOf(run);
}

async function promptForAnswer(terminal: Terminal, run: RunSummary): Promise<RunSummary | undefined> {
  const answer = await terminal.ask('Your answer (Enter to answer later):');
  if (!answer) return undefined;
  try {
    return await answerRun(run.id, answer, { escalationId: run.escalation?.id, ...terminal.operation });
  } catch (error) {
    if (!hasCode(error, 'answer-invalid')) throw error;
    terminal.log(messageOf(error), 'yellow');
    return promptForAnswer(terminal, run);
  }
}

export function exitCodeOf({ status }: RunSummary): number {
  if (status === 'completed') return 0;
  return status === 'waiting' ? ExitCode.needsPerson : ExitCode.failed;
}
