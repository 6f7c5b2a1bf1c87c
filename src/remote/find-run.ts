// Which machine has the run that a command means.
import { chooseUnfinished, findRun, type RunSelector, type Wanted } from '../orchestrator/record/find.ts';
import { isFinished } from '../orchestrator/record/run.ts';
import { runIds } from '../orchestrator/record/store.ts';
import type { RunSummary } from '../orchestrator/record/summary.ts';
import { runStatus } from '../orchestrator/status.ts';
import { allRecords } from '../sandbox/record/store.ts';
import { repositoryHolding } from '../sandbox/worktree/checkouts.ts';
import { hasCode, KtrdrError } from '../system/errors.ts';
import { isInside, workingFolder } from '../system/files.ts';
import type { Operation } from '../system/operation.ts';
import { findRemoteSandbox, refreshed } from './find.ts';
import { allMirrors, type Mirror } from './record/mirror.ts';

export interface RemoteRun {
  mirror: Mirror;
  /** As it was last seen, if it was found by its id. */
  run: RunSummary;
}

/**
 * Undefined if the run is on this machine, or if there is none. Without an id, the hosts are asked first: a run may have
 * ended since they were last seen, or have started after its connection dropped.
 */
export async function findRemoteRun(
  selector: RunSelector & Operation,
  wanted: Wanted,
): Promise<RemoteRun | undefined> {
  const mirrors = allMirrors();
  if (mirrors.length === 0) return undefined;
  if (selector.run !== undefined) return byId(selector.run, mirrors, selector);
  if (selector.sandbox !== undefined) {
    const found = await findRemoteSandbox(selector.sandbox, selector);
    if (!found) return undefined;
    const own = runsOf(await refreshed([found.mirror], selector)).filter(
      ({ run }) => run.sandboxId === found.sandbox.id,
    );
    const hint = "'ktrdr orchestrator history' lists the runs there are.";
    if (own.length === 0)
      throw new KtrdrError('run-not-found', `Sandbox ${found.sandbox.name} has had no run`, { hint });
    return chooseRun(own, wanted);
  }

  const cwd = workingFolder(selector.cwd);
  const local = await localRun(selector, wanted);
  if (local && isInside(local.path, cwd)) return undefined;
  const here = (await repositoryHolding(cwd, allRecords()))?.commonDir;
  const own = mirrors.filter(({ commonDir }) => here === undefined || commonDir === here);
  const remote = runsOf(await refreshed(own, selector));
  const chosen = chooseRun<RemoteRun | { run: RunSummary }>(
    [...remote, ...(local ? [{ run: local }] : [])],
    wanted,
  );
  return chosen && 'mirror' in chosen ? chosen : undefined;
}

/** The unfinished run that `wanted` prefers, or else the latest. */
function chooseRun<T extends { run: RunSummary; mirror?: Mirror }>(all: T[], wanted: Wanted): T | undefined {
  const unfinished = all.filter(
    ({ run, mirror }) =>
      !isFinished(run) && (mirror?.sandboxes.some(({ id }) => id === run.sandboxId) ?? true),
  );
  const stateOf = ({ run }: T) => ({ id: run.id, isRunning: run.status === 'running' });
  const latest = all.toSorted((a, b) => b.run.startedAt.localeCompare(a.run.startedAt))[0];
  return chooseUnfinished(unfinished, wanted, stateOf) ?? latest;
}

async function byId(text: string, mirrors: Mirror[], operation: Operation): Promise<RemoteRun | undefined> {
  const local = runIds().filter((id) => id.startsWith(text));
  if (text === '' || local.includes(text)) return undefined;
  const search = (among: Mirror[]) => runsOf(among).filter(({ run }) => run.id.startsWith(text));
  let found = search(mirrors);
  if (found.length + local.length === 0) found = search(await refreshed(mirrors, operation));
  const exact = found.find(({ run }) => run.id === text);
  if (exact || found.length === 0 || found.length + local.length === 1) return exact ?? found[0];
  const hint = `Name one: ${[...local, ...found.map(({ run }) => run.id)].join(', ')}`;
  throw new KtrdrError('run-ambiguous', `Several runs' ids start with "${text}"`, { hint });
}

async function localRun(selector: RunSelector & Operation, wanted: Wanted): Promise<RunSummary | undefined> {
  try {
    return await runStatus({ run: (await findRun(selector, wanted)).id });
  } catch (error) {
    if (hasCode(error, 'run-not-found')) return undefined;
    throw error;
  }
}

function runsOf(mirrors: Mirror[]): RemoteRun[] {
  return mirrors.flatMap((mirror) => mirror.runs.map((run) => ({ mirror, run })));
}
