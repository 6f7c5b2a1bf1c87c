import { discoverRepository } from '../../git/repository.ts';
import { findRecord } from '../../sandbox/find.ts';
import { hasFolder, type Sandbox, sandboxHolding } from '../../sandbox/record/sandbox.ts';
import { allRecords, readRecord } from '../../sandbox/record/store.ts';
import { hasCode, KtrdrError } from '../../system/errors.ts';
import { workingFolder } from '../../system/files.ts';
import type { Operation } from '../../system/operation.ts';
import { isDone, labelOf, nameOf, type Run, type Task } from './run.ts';
import { allRuns, readRun, runHolder, runIds } from './store.ts';

export interface RunSelector {
  /** A run's id, or the start of one. */
  run?: string;
  /** A sandbox's name or id. With neither, the runs of the sandbox that holds `cwd`, or else of its project. */
  sandbox?: string;
  cwd?: string;
}

/** Which run a command means when none is named. `unfinished` prefers one that is not running, and `active` one that is. */
export type Wanted = 'latest' | 'unfinished' | 'active';

export async function findRun(selector: RunSelector & Operation, wanted: Wanted): Promise<Run> {
  if (selector.run !== undefined) return runById(selector.run);
  const runs = await runsHere(selector);
  const unfinished = runs.filter((run) => !run.outcome && sandboxOf(run));
  const stateOf = ({ id }: Run) => ({ id, isRunning: runHolder(id) !== undefined });
  const run = chooseUnfinished(unfinished, wanted, stateOf) ?? runs[0];
  if (run) return run;
  throw new KtrdrError('run-not-found', 'There is no run here yet', {
    hint: "Start one with 'ktrdr orchestrator run <plan>'. 'ktrdr orchestrator history' lists every project's.",
  });
}

/** The unfinished run that `wanted` prefers, if any. It throws rather than guess among several. */
export function chooseUnfinished<T>(
  unfinished: T[],
  wanted: Wanted,
  stateOf: (run: T) => { id: string; isRunning: boolean },
): T | undefined {
  if (wanted === 'latest') return undefined;
  const preferred = unfinished.filter((run) => stateOf(run).isRunning === (wanted === 'active'));
  const candidates = preferred.length > 0 ? preferred : unfinished;
  if (candidates.length <= 1) return candidates[0];
  const ids = candidates.map((run) => stateOf(run).id);
  throw ambiguous('Several runs are unfinished', ids);
}

/** Also by the short names that `status` shows for the tasks that no plan has. */
export function findTask(run: Pick<Run, 'tasks'>, name: string): Task {
  const task =
    run.tasks.find(({ id }) => id === name) ??
    run.tasks.find((candidate) => labelOf(candidate).toLowerCase() === name.toLowerCase());
  if (task) return task;
  throw new KtrdrError('task-not-found', `There is no task ${JSON.stringify(name)}`, {
    hint: `Name one of: ${run.tasks.map(labelOf).join(', ')}`,
  });
}

/** Returns its id. */
export function taskToPauseAfter(tasks: Task[], name: string): string {
  const task = findTask({ tasks }, name);
  if (!isDone(task)) return task.id;
  throw new KtrdrError('usage', `${nameOf(task)} is done already`, {
    hint: 'Pause after a task that is still to do.',
  });
}

export function referenceTo({ id, name, project, path, commonDir, createdAt }: Sandbox): Run['sandbox'] {
  return { id, name, project, path, commonDir, createdAt };
}

/** Whether the run is of this sandbox, and not of an earlier one of the same name. */
export function isRunOf(sandbox: Sandbox, run: Run): boolean {
  return run.sandbox.id === sandbox.id && run.sandbox.createdAt === sandbox.createdAt;
}

/** Undefined once the sandbox has been destroyed. */
export function sandboxOf(run: Run): Sandbox | undefined {
  const sandbox = readRecord(run.sandbox.id);
  return sandbox && isRunOf(sandbox, run) ? sandbox : undefined;
}

export function isSandboxGone(run: Run): boolean {
  try {
    const sandbox = sandboxOf(run);
    return !sandbox || !hasFolder(sandbox);
  } catch (error) {
    // The sandbox is there, and its own commands repair or report its record.
    if (hasCode(error, 'state-damaged', 'state-too-new')) return false;
    throw error;
  }
}

export function runById(text: string): Run {
  const ids = runIds();
  const matches = ids.includes(text) ? [text] : ids.filter((id) => text !== '' && id.startsWith(text));
  if (matches.length > 1) throw ambiguous(`Several runs' ids start with "${text}"`, matches);
  const run = matches[0] && readRun(matches[0]);
  if (run) return run;
  throw new KtrdrError('run-not-found', `There is no run ${JSON.stringify(text)}`, {
    hint: "'ktrdr orchestrator history' lists the ones there are.",
  });
}

async function runsHere({ sandbox: name, cwd, ...operation }: RunSelector & Operation): Promise<Run[]> {
  const runs = allRuns(operation);
  const folder = workingFolder(cwd);
  const sandbox =
    name === undefined ? sandboxHolding(allRecords(), folder) : await findRecord({ name, cwd, ...operation });
  const own = sandbox ? runs.filter((run) => isRunOf(sandbox, run)) : [];
  if (own.length > 0 || name !== undefined) return own;
  try {
    const { commonDir } = sandbox ?? (await discoverRepository(folder));
    return runs.filter((run) => run.sandbox.commonDir === commonDir);
  } catch (error) {
    if (hasCode(error, 'not-a-repository')) return runs;
    throw error;
  }
}

function ambiguous(message: string, ids: string[]): KtrdrError {
  return new KtrdrError('run-ambiguous', message, { hint: `Name one: ${ids.join(', ')}` });
}
