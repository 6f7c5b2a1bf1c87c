import { dollars } from '../../orchestrator/record/format.ts';
import type { RunSummary } from '../../orchestrator/record/summary.ts';
import { listRuns } from '../../orchestrator/status.ts';
import { printable, table } from '../format.ts';
import type { Terminal } from '../terminal.ts';
import { paintStatus } from './render.ts';

export async function run(terminal: Terminal): Promise<void> {
  const runs = listRuns(terminal.operation);
  terminal.result(runs, () =>
    runs.length === 0
      ? ['No runs yet.', 'Start one with: ktrdr orchestrator run <plan>']
      : table(['RUN', 'STARTED', 'STATUS', 'TASKS', 'COST', 'SANDBOX', 'BRANCH'], runs.map(row)),
  );
}

function row(run: RunSummary): string[] {
  const completed = run.tasks.filter((task) => task.status === 'completed').length;
  // Swedish is the locale whose local time reads as ISO 8601.
  const started = new Date(run.startedAt).toLocaleString('sv-SE', { dateStyle: 'short', timeStyle: 'short' });
  const tasks = `${completed}/${run.tasks.length}`;
  const [status, cost] = [paintStatus(run.status), dollars(run.costUsd)];
  return [run.id, started, status, tasks, cost, run.sandboxId, printable(run.branch)];
}
