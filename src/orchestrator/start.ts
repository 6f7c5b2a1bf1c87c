import { basename, extname } from 'node:path';
import { findSandbox } from '../sandbox/find.ts';
import type { Sandbox } from '../sandbox/record/sandbox.ts';
import { sandboxHolding } from '../sandbox/record/sandbox.ts';
import { trustedSettingsOf } from '../sandbox/record/settings.ts';
import { allRecords } from '../sandbox/record/store.ts';
import { pinOf } from '../sandbox/trust/approval.ts';
import { KtrdrError } from '../system/errors.ts';
import { workingFolder } from '../system/files.ts';
import { withLock } from '../system/lock.ts';
import { notice, type Operation, step } from '../system/operation.ts';
import { slugify } from '../system/text.ts';
import type { RunEvent } from './loop/context.ts';
import { drive } from './loop/drive.ts';
import { type Caller, findCaller } from './place/caller.ts';
import { type Place, takePlace } from './place/place.ts';
import { loadPlan } from './plan/load.ts';
import type { LoadedPlan } from './plan/plan.ts';
import { isRunOf } from './runs/choose.ts';
import { allAttempts } from './runs/cost.ts';
import { tasksFollowing } from './runs/follow-plan.ts';
import { withOptions } from './runs/options.ts';
import type { Run, RunOptions } from './runs/run.ts';
import { allRuns, lockRun, newRunId, savePlan, saveRun } from './runs/store.ts';
import type { RunSummary } from './runs/summary.ts';

export interface RunPlanOptions extends RunOptions, Operation<RunEvent> {
  /** The checkout whose HEAD the work starts from. Default: the current folder. */
  cwd?: string;
  /** A name or an id. Default: the sandbox that holds `cwd`, else an `orchestrator-N`. */
  sandbox?: string;
}

/** Runs a plan until it is done or waits for a person. An abort or an error throws, and the run can be resumed. */
export async function runPlan(file: string, options: RunPlanOptions = {}): Promise<RunSummary> {
  const plan = loadPlan(file, options);
  const { sandbox: name, cwd, signal, onEvent } = options;
  const isGiven = name !== undefined || sandboxHolding(allRecords(), workingFolder(cwd));
  return runLoadedPlan(
    plan,
    isGiven ? await findSandbox({ name, cwd, signal, onEvent }) : undefined,
    options,
  );
}

export async function runLoadedPlan(
  plan: LoadedPlan,
  given: Sandbox | undefined,
  options: RunPlanOptions,
): Promise<RunSummary> {
  const operation = { signal: options.signal, onEvent: options.onEvent };
  operation.signal?.throwIfAborted();
  const limits = withOptions({}, options);
  if (tasksFollowing(plan).length === 0) {
    const hint = 'Remove the tick or the strike-through from the tasks that should run.';
    throw new KtrdrError('plan-done', `Every task in ${plan.path} is marked as done`, { hint });
  }
  const caller = await findCaller(workingFolder(options.cwd), given);
  const id = newRunId(basename(plan.path, extname(plan.path)));
  const release = lockRun(id);
  try {
    // It is the saved run that keeps others out of its sandbox and off its branch.
    const { run, sandbox } = await withLock(
      `new-run-${slugify(caller.commonDir).slice(-100)}`,
      operation,
      async () => {
        const place = await takePlace({ plan, caller, given }, operation);
        const run = await newRun({ id, options: limits }, plan, place, caller);
        savePlan(id, plan);
        saveRun(run);
        return { run, sandbox: place.sandbox };
      },
    );
    step(operation, `Run ${id}: on ${run.branch}, in sandbox ${sandbox.name}`);
    if (run.checks.length === 0) {
      notice(operation, {
        code: 'no-checks',
        subject: 'checks',
        message: 'Only the gate will verify each task',
        hint: "List your tests under 'checks' in the main checkout's ktrdr.yaml.",
      });
    }
    return await drive({ run, plan, sandbox, isNew: true }, operation);
  } finally {
    release();
  }
}

async function newRun(
  own: Pick<Run, 'id' | 'options'>,
  plan: LoadedPlan,
  place: Place,
  caller: Caller,
): Promise<Run> {
  const { id, name, project, path, commonDir, createdAt } = place.sandbox;
  const hasWorked = allRuns().some((run) => isRunOf(place.sandbox, run) && allAttempts(run).length > 0);
  const now = new Date().toISOString();
  return {
    ...own,
    status: 'running',
    startedAt: now,
    updatedAt: now,
    plan: { path: plan.path, title: plan.title },
    sandbox: { id, name, project, path, commonDir, createdAt },
    branch: place.branch,
    base: place.base,
    checks: (await trustedSettingsOf(place.sandbox)).checks,
    tasks: tasksFollowing(plan),
    inheritsAgentWork: hasWorked || place.base !== caller.head,
    // A run that was given up may have left a change that no one approved in an ignored file.
    approvedStack: pinOf(place.sandbox)?.facts,
  };
}
