// An agent can write the plan and its documents where they are in its folder. What it does to them is undone after
// each attempt and each run of the checks, so no commit has it, and any edit that `resume` finds is a person's.

import { existsSync, rmSync, statSync, unwatchFile, watchFile } from 'node:fs';
import { dirname, join } from 'node:path';
import { ignoredFiles } from '../../git/repository.ts';
import { isDotenvFile } from '../../sandbox/files/copied.ts';
import {
  ancestors,
  isInside,
  isRegularFile,
  readBytes,
  realPath,
  unlessUnreadable,
  writeAtomic,
} from '../../system/files.ts';
import { readState, writeState } from '../../system/state-file.ts';
import { mentions } from '../decide/protected-work.ts';
import { planFilesIn } from '../plan/load.ts';
import { addWarning, type Run, type Task } from '../record/run.ts';
import { attemptPath } from '../record/store.ts';
import { assignmentOf, type Context } from './context.ts';

const VERSION = 1;
const LIMIT_MIB = 4;
const WATCH_INTERVAL_MS = 200;

/** Each file's bytes, by its path in the folder. Null for one that is missing, or no longer a readable file. */
type Contents = Record<string, string | null>;

interface Guarded {
  folder: string;
  before: Contents;
  /** Saved at each change, to tell the agent's edits from later ones if we are killed. */
  after: Contents;
}

export function guardingPlan<T>(context: Context, task: Task, work: () => Promise<T>): Promise<T> {
  return guarding(context, task, async () => [], work);
}

/** For a tester: guards the ignored env files too, which git can't take back. A new one is removed. */
export function guardingEnvFiles<T>(context: Context, task: Task, work: () => Promise<T>): Promise<T> {
  return guarding(
    context,
    task,
    async () => (await ignoredFiles(context.sandbox)).filter(isDotenvFile),
    work,
  );
}

async function guarding<T>(
  context: Context,
  task: Task,
  listOthers: () => Promise<string[]>,
  work: () => Promise<T>,
): Promise<T> {
  const folder = context.sandbox.path;
  const others = await listOthers();
  const files = [...guardedFiles(context, task), ...others].filter(
    (file) => contentOf(folder, file) !== null,
  );
  const before: Contents = Object.fromEntries(files.map((file) => [file, contentOf(folder, file)]));
  const read = () => Object.fromEntries(Object.keys(before).map((file) => [file, contentOf(folder, file)]));
  const save = () =>
    writeState(attemptPath(context.run, task, 'guard.json'), VERSION, { folder, before, after: read() });
  if (files.length > 0) save();
  for (const file of files)
    watchFile(join(folder, file), { interval: WATCH_INTERVAL_MS, persistent: false }, save);
  return work().finally(async () => {
    for (const file of files) unwatchFile(join(folder, file), save);
    for (const file of await listOthers()) if (!others.includes(file)) before[file] ??= null;
    if (Object.keys(before).length > 0) save();
    undoPlanEdits(context.run, task);
  });
}

/** Puts back what the task's latest agent changed, unless a person has changed it since. Its version is kept. */
export function undoPlanEdits(run: Run, task: Task): void {
  const path = attemptPath(run, task, 'guard.json');
  const guarded = readState<Guarded>(path, VERSION);
  if (!guarded) return;
  const { folder, before, after } = guarded;
  for (const [file, original] of Object.entries(before)) {
    const [target, edited] = [join(folder, file), contentOf(folder, file)];
    if (edited === original || edited !== after[file] || !isInside(folder, realPath(dirname(target))))
      continue;
    if (edited) writeAtomic(join(attemptPath(run, task, 'undone'), file), Buffer.from(edited, 'latin1'));
    const mode = isRegularFile(target) ? statSync(target).mode : 0o644;
    rmSync(target, { recursive: true, force: true });
    if (original !== null) writeAtomic(target, Buffer.from(original, 'latin1'), mode);
    const attempt = task.attempts.at(-1);
    if (attempt?.outcome === 'running' && isDotenvFile(file))
      attempt.undone = [...(attempt.undone ?? []), file];
    addWarning(task, `A change to ${file} while an agent or a check ran was undone`);
  }
  rmSync(path);
}

/** A task may ask to edit a document. */
export function guardedFiles(context: Context, task: Task): string[] {
  const { plan, sandbox } = context;
  const documents = plan.documents.filter(({ name }) => !mentions(assignmentOf(context, task), name));
  return planFilesInSandbox(sandbox, { ...plan, documents });
}

/** A plan from another checkout has a copy at the same path in the sandbox. */
export function planFilesInSandbox(sandbox: Context['sandbox'], plan: Context['plan']): string[] {
  const checkout = ancestors(plan.path).find((folder) => existsSync(join(folder, '.git')));
  return planFilesIn(checkout ?? sandbox.path, plan);
}

export function contentOf(folder: string, file: string): string | null {
  const path = join(folder, file);
  if (!isRegularFile(path) || !isInside(folder, realPath(path))) return null;
  return unlessUnreadable(() => readBytes(path, LIMIT_MIB)) ?? null;
}
