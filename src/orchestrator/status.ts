import type { Operation } from '../system/operation.ts';
import { findRun, type RunSelector } from './record/find.ts';
import type { Run } from './record/run.ts';
import { allRuns, readRun, runHolder } from './record/store.ts';
import { type RunSummary, summarize } from './record/summary.ts';
import { withInbox } from './steps/inbox.ts';

/** Every project's runs, newest first. It only reads files, so it is cheap to poll. */
export function listRuns(operation: Operation = {}): RunSummary[] {
  return allRuns(operation).map(currentSummary);
}

/** The run that is named, or else the latest here. */
export async function runStatus(selector: RunSelector & Operation = {}): Promise<RunSummary> {
  return currentSummary(await findRun(selector, 'latest'));
}

function currentSummary(run: Run): RunSummary {
  if (run.outcome) return summarize(run);
  if (runHolder(run.id) !== undefined) return summarize(withInbox(run), true);
  // Its driver may have saved it and exited since we read it.
  return summarize(withInbox(readRun(run.id) ?? run));
}
