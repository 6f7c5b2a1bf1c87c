import { maskAll, secretMask } from '../sandbox/trust/secrets/mask.ts';
import type { Operation } from '../system/operation.ts';
import { describeRun, type RunDetails } from './record/details.ts';
import { findRun, type RunSelector } from './record/find.ts';
import type { Run } from './record/run.ts';
import { allRuns, readRun, runHolder } from './record/store.ts';
import { type RunSummary, summarize } from './record/summary.ts';
import { withInbox } from './steps/inbox.ts';

/** Every project's runs, newest first. It only reads files, so it is cheap to poll. */
export function listRuns(operation: Operation = {}): RunSummary[] {
  return allRuns(operation).map((run) => summarize(...current(run)));
}

/** The run that is named, or else the latest here. */
export async function runStatus(selector: RunSelector & Operation = {}): Promise<RunSummary> {
  return summarize(...current(await findRun(selector, 'latest')));
}

/** `runStatus` with each task's attempts, their output and the answers, with secrets masked. */
export async function runDetails(selector: RunSelector & Operation = {}): Promise<RunDetails> {
  const run = await findRun(selector, 'latest');
  return maskAll(describeRun(...current(run)), secretMask(run.sandbox));
}

function current(run: Run): [run: Run, isDriven: boolean] {
  if (run.outcome) return [run, false];
  if (runHolder(run.id) !== undefined) return [withInbox(run), true];
  // Its driver may have saved it and exited since we read it.
  return [withInbox(readRun(run.id) ?? run), false];
}
