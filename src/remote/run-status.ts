import type { RunSelector } from '../orchestrator/record/find.ts';
import type { RunSummary } from '../orchestrator/record/summary.ts';
import * as local from '../orchestrator/status.ts';
import type { Operation } from '../system/operation.ts';
import { refreshed } from './find.ts';
import { findRemoteRun } from './find-run.ts';

/**
 * The run that is named, or else the latest here. A host's commits come home with it. If the host doesn't answer,
 * the run is as it was last seen, and has a `problem`.
 */
export async function runStatus(selector: RunSelector & Operation = {}): Promise<RunSummary> {
  const remote = await findRemoteRun(selector, 'latest');
  if (!remote) return local.runStatus(selector);
  if (selector.run === undefined) return remote.run;
  const [mirror] = await refreshed([remote.mirror], selector);
  return mirror?.runs.find(({ id }) => id === remote.run.id) ?? remote.run;
}
