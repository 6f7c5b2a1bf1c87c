import { runHooks } from '../../sandbox/apply/hooks.ts';
import type { Sandbox } from '../../sandbox/record/sandbox.ts';
import { unpinStack } from '../../sandbox/trust/approval.ts';
import { ExitCode } from '../../system/error-codes.ts';
import { explain, KtrdrError, messageOf } from '../../system/errors.ts';
import { writeAtomic } from '../../system/files.ts';
import { notice, type Operation } from '../../system/operation.ts';
import { allAttempts } from '../record/cost.ts';
import { renderReport } from '../record/report.ts';
import { isFinished, type Run } from '../record/run.ts';
import { saveRun } from '../record/store.ts';
import { type RunSummary, summarize } from '../record/summary.ts';
import { dropCheckpoint } from './checkpoint.ts';

const NOTIFY_TIMEOUT_MS = 60_000;

/** Records that a run has stopped, for now or for good, and tells whoever waits for it. `sandbox` may be gone. */
export async function settle(
  run: Run,
  sandbox: Sandbox | undefined,
  operation: Operation,
): Promise<RunSummary> {
  if (run.status !== 'interrupted') run.step = undefined;
  // These go first, as a run that is saved as finished never comes here again.
  if (sandbox && run.status === 'completed') unpinStack(sandbox);
  writeAtomic(summarize(run).report, renderReport(summarize(run)));
  saveRun(run);
  const summary = summarize(run);

  const tolerate = (what: string) => (error: unknown) =>
    notice(operation, { code: 'clean-up-failed', subject: run.id, message: `${what}: ${messageOf(error)}` });
  if (isFinished(run))
    await dropCheckpoint(run, run.sandbox).catch(tolerate('The checkpoint was not deleted'));
  if (sandbox && !operation.signal?.aborted) {
    const input = `${JSON.stringify({ event: run.status, run: summary })}\n`;
    const signal = AbortSignal.timeout(NOTIFY_TIMEOUT_MS);
    await runHooks(sandbox, 'notify', { onEvent: operation.onEvent, signal, input }).catch(
      tolerate('No notification was sent'),
    );
  }
  return summary;
}

/** Gives the error to throw, with how to carry on. */
export async function settleAfterError(
  { run, sandbox, isNew }: { run: Run; sandbox: Sandbox; isNew: boolean },
  thrown: unknown,
  operation: Operation,
): Promise<KtrdrError> {
  // Ctrl-C reaches our child processes too, and their failure may come first.
  const error = explain(operation.signal?.aborted ? new DOMException('', 'AbortError') : thrown);
  const byPerson = error.exitCode === ExitCode.interrupted;
  // With nothing to resume, the sandbox is freed for the next try.
  const neverBegan = isNew && !byPerson && allAttempts(run).length === 0;
  run.status = neverBegan ? 'failed' : 'interrupted';
  run.error = byPerson ? undefined : error.message;
  await settle(run, sandbox, operation);
  if (neverBegan) return error;

  const resume = `Continue the run with: ktrdr orchestrator resume ${run.id}`;
  const hint = byPerson ? resume : `${error.hint}\n${resume}`;
  return new KtrdrError(error.code, error.message, { hint, cause: thrown });
}
