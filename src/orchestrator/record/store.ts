import { appendFileSync } from 'node:fs';
import { bestEffort, KtrdrError, messageOf } from '../../system/errors.ts';
import { homePath, listFolder, uniqueSuffix } from '../../system/files.ts';
import { lockHolder, tryLock } from '../../system/lock.ts';
import { notice, type Operation } from '../../system/operation.ts';
import { readState, writeState } from '../../system/state-file.ts';
import { slugify } from '../../system/text.ts';
import type { LoadedPlan } from '../plan/plan.ts';
import { migratePlan, migrateRun, type RunV1 } from './migrate.ts';
import { type Run, SCENARIO, type Task } from './run.ts';

const RUN_VERSION = 3;
const PLAN_VERSION = 1;

/** A path in a run's folder, which is outside every workspace and outlives the sandbox. */
export function runPath(id: string, ...parts: string[]): string {
  return homePath('orchestrator', 'runs', id, ...parts);
}

/** A file of a task's latest attempt, such as its prompt or its transcript. */
export function attemptPath(
  run: Run,
  task: Task,
  extension: 'prompt.md' | 'log' | 'guard.json' | 'tick.json' | 'undone',
): string {
  return runPath(run.id, 'transcripts', `${task.id}-attempt-${task.attempts.length}.${extension}`);
}

export function newRunId(planName: string): string {
  return slugify(`${slugify(planName).slice(0, 30) || 'run'}-${uniqueSuffix().slice(0, 6)}`);
}

export function saveRun(run: Run): void {
  run.updatedAt = new Date().toISOString();
  writeState(runPath(run.id, 'run.json'), RUN_VERSION, run);
}

/** An older format is migrated in memory, and on disk at the next save. */
export function readRun(id: string): Run | undefined {
  const saved = readState<Run | RunV1>(runPath(id, 'run.json'), RUN_VERSION);
  return saved && 'status' in saved ? migrateRun(saved) : saved;
}

/** The log is only for following a run, so a failed write doesn't stop one. */
export function appendEvent(id: string, event: object): void {
  const line = `${JSON.stringify({ at: new Date().toISOString(), ...event })}\n`;
  bestEffort(() => appendFileSync(runPath(id, 'events.jsonl'), line, { mode: 0o600 }));
}

export function runIds(): string[] {
  return listFolder(homePath('orchestrator', 'runs'));
}

/** Newest first. A run that can't be read is left out, with a notice. */
export function allRuns(operation: Operation = {}): Run[] {
  const runs = runIds().flatMap((id) => {
    try {
      return readRun(id) ?? [];
    } catch (error) {
      const message = `Run ${id} is left out: ${messageOf(error)}`;
      notice(operation, { code: 'run-unreadable', subject: id, message });
      return [];
    }
  });
  return runs.sort((a, b) => b.startedAt.localeCompare(a.startedAt));
}

/** Makes this process the run's only writer. Returns the function that releases the lock. */
export function lockRun(id: string): () => void {
  const release = tryLock(lockName(id));
  if (release) return release;
  const message = `Run ${id} is already running, in process ${runHolder(id) ?? 'unknown'}`;
  const hint = `Follow it with 'ktrdr orchestrator logs ${id} -f', or interrupt it with 'ktrdr orchestrator pause ${id}'.`;
  throw new KtrdrError('run-active', message, { hint });
}

/** The id of the process that holds the run's lock. */
export function runHolder(id: string): number | undefined {
  return lockHolder(lockName(id));
}

function lockName(id: string): string {
  return `run-${id}`;
}

export function savePlan(id: string, plan: LoadedPlan): void {
  writeState(runPath(id, 'plan.json'), PLAN_VERSION, plan);
}

export function readSavedPlan(id: string): LoadedPlan {
  const plan = readState<LoadedPlan>(runPath(id, 'plan.json'), PLAN_VERSION);
  if (plan) return plan.format ? plan : migratePlan(plan);
  throw new KtrdrError('state-damaged', `${runPath(id, 'plan.json')} is missing`, {
    hint: `Give the run up with 'ktrdr orchestrator resume ${id} --give-up', and start another.`,
  });
}

/** What the run's copy of the plan says about each task, by its id. */
export function readPlannedTexts(id: string): Map<string, string> {
  const plan = readState<LoadedPlan>(runPath(id, 'plan.json'), PLAN_VERSION);
  const texts = new Map(plan?.tasks.map((task) => [task.id, task.body]));
  return plan?.e2e ? texts.set(SCENARIO, plan.e2e) : texts;
}
