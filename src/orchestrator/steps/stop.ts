import type { Sandbox } from '../../sandbox/record/sandbox.ts';
import { maskAll, secretMask } from '../../sandbox/trust/secrets/mask.ts';
import { ExitCode } from '../../system/error-codes.ts';
import { explain, KtrdrError, messageOf } from '../../system/errors.ts';
import { writeAtomic } from '../../system/files.ts';
import { notice, type Operation } from '../../system/operation.ts';
import { renderReport } from '../record/report.ts';
import { allAttempts, clearProgress, type Run } from '../record/run.ts';
import { appendEvent, saveRun } from '../record/store.ts';
import { type RunSummary, summarize } from '../record/summary.ts';
import { branchChanges } from '../workspace/history.ts';
import { proofName, removeScratch } from '../workspace/scratch.ts';
import { removeForks } from './forks.ts';
import { notify } from './notify.ts';
import { deleteSnapshots } from './snapshots.ts';

/** Saves a run that has ended or paused, writes its report and runs the `notify` hook. `sandbox` may be destroyed. */
export async function recordStop(
  run: Run,
  sandbox: Sandbox | undefined,
  operation: Operation,
): Promise<RunSummary> {
  if (run.outcome) {
    run.tasks.forEach(clearProgress);
    await removeForks(run, operation);
  }
  const mask = secretMask(run.sandbox);
  // The report does without the branch if the repository is gone. It comes before the save, since a finished run is never resumed to repeat it.
  writeAtomic(
    summarize(run).report,
    renderReport(run, await branchChanges(run).catch(() => undefined), mask),
  );
  saveRun(run);
  const summary = maskAll(summarize(run), mask);
  const { status, paused, error } = summary;
  appendEvent(run.id, { type: 'run-stopped', status, paused, error });

  const tolerate = (what: string) => (cause: unknown) =>
    notice(operation, { code: 'clean-up-failed', subject: run.id, message: `${what}: ${messageOf(cause)}` });
  if (run.outcome) {
    await deleteSnapshots(run).catch(tolerate("The run's snapshots were not deleted"));
    await removeScratch(run, proofName(run)).catch(tolerate("The proof's sandbox was not removed"));
  }
  if (sandbox && !operation.signal?.aborted) await notify(sandbox, status, summary, operation);
  return summary;
}

/** Stops a run after an error. Returns the error to throw, with a hint on how to resume. */
export async function recordError(
  { run, sandbox, isNew }: { run: Run; sandbox: Sandbox; isNew: boolean },
  thrown: unknown,
  operation: Operation,
): Promise<KtrdrError> {
  // Ctrl-C reaches our child processes too, and their failure may come first.
  const error = explain(operation.signal?.aborted ? new DOMException('', 'AbortError') : thrown);
  const byPerson = error.exitCode === ExitCode.interrupted;
  // A run that never started an agent has nothing to resume. Ending it frees its sandbox.
  const neverBegan = isNew && !byPerson && allAttempts(run).length === 0;
  if (neverBegan) run.outcome = 'failed';
  run.error = byPerson ? undefined : error.message;
  await recordStop(run, sandbox, operation);
  if (neverBegan) return error;

  const resume = `Continue the run with: ktrdr orchestrator resume ${run.id}`;
  const hint = byPerson ? resume : `${error.hint}\n${resume}`;
  return new KtrdrError(error.code, error.message, { hint, cause: thrown });
}
