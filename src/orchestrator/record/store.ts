import { KtrdrError, messageOf } from '../../system/errors.ts';
import { homePath, listFolder, uniqueSuffix } from '../../system/files.ts';
import { lockHolder, tryLock } from '../../system/lock.ts';
import { notice, type Operation } from '../../system/operation.ts';
import { readState, writeState } from '../../system/state-file.ts';
import { slugify } from '../../system/text.ts';
import type { LoadedPlan } from '../plan/plan.ts';
import type { Run, Task } from './run.ts';

const VERSION = 1;

/** A path in a run's folder, which is outside every workspace and outlives the sandbox. */
export function runPath(id: string, ...parts: string[]): string {
  return homePath('orchestrator', 'runs', id, ...parts);
}

/** The prompt or the transcript of a task's latest attempt. */
export function attemptPath(run: Run, task: Task, extension: 'prompt.md' | 'log'): string {
  return runPath(run.id, 'transcripts', `${task.id}-attempt-${task.attempts.length}.${extension}`);
}

export function newRunId(planName: string): string {
  return slugify(`${slugify(planName).slice(0, 30) || 'run'}-${uniqueSuffix().slice(0, 6)}`);
}

export function saveRun(run: Run): void {
  run.updatedAt = new Date().toISOString();
  writeState(runPath(run.id, 'run.json'), VERSION, run);
}

/** The run as it was saved. Only the holder of its lock may take `running` at its word. */
export function readSavedRun(id: string): Run | undefined {
  return readState<Run>(runPath(id, 'run.json'), VERSION);
}

export function readRun(id: string): Run | undefined {
  const run = readSavedRun(id);
  if (run?.status !== 'running' || runHolder(id) !== undefined) return run;
  // Its process may have ended in good order since we read it.
  const latest = readSavedRun(id);
  return latest?.status === 'running' ? { ...latest, status: 'interrupted' } : latest;
}

export function runIds(): string[] {
  return listFolder(homePath('orchestrator', 'runs'));
}

/** Newest first. One that can't be read is a notice, and hides no other. */
export function allRuns(operation: Operation = {}): Run[] {
  const runs = runIds().flatMap((id) => {
    try {
      return readRun(id) ?? [];
    } catch (error) {
      notice(operation, {
        code: 'run-unreadable',
        subject: id,
        message: `Run ${id} is left out: ${messageOf(error)}`,
      });
      return [];
    }
  });
  return runs.sort((a, b) => b.startedAt.localeCompare(a.startedAt));
}

/** Makes this process the only one that writes the run, until the function that it gives is called. */
export function lockRun(id: string): () => void {
  const release = tryLock(lockName(id));
  if (release) return release;
  throw new KtrdrError('run-active', `Run ${id} is under way, in process ${runHolder(id) ?? 'unknown'}`, {
    hint: `Follow it with 'ktrdr orchestrator status ${id}', or stop it with Ctrl-C where it runs.`,
  });
}

/** The id of the process that holds the run's lock. */
export function runHolder(id: string): number | undefined {
  return lockHolder(lockName(id));
}

function lockName(id: string): string {
  return `run-${id}`;
}

export function savePlan(id: string, plan: LoadedPlan): void {
  writeState(runPath(id, 'plan.json'), VERSION, plan);
}

export function readSavedPlan(id: string): LoadedPlan {
  const plan = readState<LoadedPlan>(runPath(id, 'plan.json'), VERSION);
  if (plan) return plan;
  throw new KtrdrError('state-damaged', `${runPath(id, 'plan.json')} is missing`, {
    hint: `Give the run up with 'ktrdr orchestrator resume ${id} --answer stop', and start another.`,
  });
}
