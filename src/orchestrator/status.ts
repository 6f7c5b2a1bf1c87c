import type { Operation } from '../system/operation.ts';
import { chooseRun, type RunChoice } from './record/find.ts';
import { allRuns } from './record/store.ts';
import { type RunSummary, summarize } from './record/summary.ts';

/** Every project's runs, newest first. It reads files alone, so it is cheap to poll. */
export function listRuns(operation: Operation = {}): RunSummary[] {
  return allRuns(operation).map(summarize);
}

/** The run that is named, or else the latest here. */
export async function runStatus(choice: RunChoice & Operation = {}): Promise<RunSummary> {
  return summarize(await chooseRun(choice, 'latest'));
}
