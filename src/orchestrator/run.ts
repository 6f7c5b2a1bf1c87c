import { basename, extname } from 'node:path';
import { checkName } from '../agent/checks.ts';
import { assertCanSign } from '../git/commits.ts';
import { editedFiles } from '../git/work.ts';
import { SETTINGS_FILE } from '../project/settings.ts';
import { findSandbox } from '../sandbox/find.ts';
import { type Sandbox, sandboxHolding } from '../sandbox/record/sandbox.ts';
import { trustedSettingsOf } from '../sandbox/record/settings.ts';
import { allRecords } from '../sandbox/record/store.ts';
import { explain, KtrdrError } from '../system/errors.ts';
import { workingFolder } from '../system/files.ts';
import { notice, type Operation, type ProgressEvent, step } from '../system/operation.ts';
import { type DetachOption, resumeInBackground } from './background.ts';
import { tasksForPlan } from './decide/plan-edits.ts';
import { agentLimit, isOneChain } from './decide/schedule.ts';
import { assertFitsPrompt, loadPlan, planFilesIn } from './plan/load.ts';
import type { LoadedPlan } from './plan/plan.ts';
import { referenceTo, taskToPauseAfter } from './record/find.ts';
import { describeBase, listFiles } from './record/format.ts';
import { withOptions } from './record/options.ts';
import type { Run, RunOptions } from './record/run.ts';
import { lockRun, newRunId, savePlan, saveRun } from './record/store.ts';
import type { RunSummary } from './record/summary.ts';
import type { RunEvent } from './steps/context.ts';
import { DOCKER_RUNTIME, drive } from './steps/drive.ts';
import { obeyingHalts } from './steps/halt.ts';
import { acquireWorkspace, reserving, type Workspace } from './workspace/acquire.ts';
import { type Caller, findCaller } from './workspace/branch.ts';

export interface RunPlanOptions extends RunOptions, DetachOption, Operation<RunEvent> {
  /** Default: the current folder. */
  cwd?: string;
  /** What the work starts from. Default: the HEAD of `sandbox`, or else of the checkout that holds `cwd`. */
  base?: string;
  /** A name or an id. Default: the sandbox that holds `cwd`, else an `orchestrator-N`. */
  sandbox?: string;
}

/** Runs a plan until it is done or waits for a person. An abort or an error throws, and the run can be resumed. */
export async function runPlan(file: string, options: RunPlanOptions = {}): Promise<RunSummary> {
  const plan = loadPlan(file, options);
  const { sandbox: name, cwd, signal, onEvent } = options;
  const isGiven = name !== undefined || sandboxHolding(allRecords(), workingFolder(cwd));
  const given = isGiven ? await findSandbox({ name, cwd, signal, onEvent }) : undefined;
  return runLoadedPlan(plan, given, options);
}

export async function runLoadedPlan(
  plan: LoadedPlan,
  given: Sandbox | undefined,
  options: RunPlanOptions,
  runtime = DOCKER_RUNTIME,
): Promise<RunSummary> {
  const operation = { signal: options.signal, onEvent: options.onEvent };
  operation.signal?.throwIfAborted();
  const limits = withOptions({}, options);
  assertFitsPrompt(plan);
  if (tasksForPlan(plan).every(({ kind }) => kind === 'proof')) {
    const hint = 'Remove the tick or the strike-through from the tasks that should run.';
    throw new KtrdrError('plan-done', `Nothing to do: every task in ${plan.path} is marked as done`, {
      hint,
    });
  }
  if (limits.pauseAfter !== undefined)
    limits.pauseAfter = taskToPauseAfter(tasksForPlan(plan, [], limits), limits.pauseAfter);
  const caller = await findCaller(workingFolder(options.cwd), given, options.base);
  await assertCanSign(given?.gitDir ?? caller.commonDir, caller.head);
  const id = newRunId(basename(plan.path, extname(plan.path)));
  const release = lockRun(id);
  try {
    const { run, sandbox } = await reserving(caller.commonDir, operation, async () => {
      const workspace = await acquireWorkspace(plan, caller, given, operation);
      const run = await newRun({ id, options: limits, handedOver: options.detach }, plan, workspace);
      savePlan(id, plan);
      saveRun(run);
      return { run, sandbox: workspace.sandbox };
    });
    step(operation, `Run ${id}: on ${run.branch}, from ${describeBase(run)}, in sandbox ${sandbox.name}`);
    if (!given && options.base === undefined) await mentionUncommitted(caller, plan, operation);
    if (run.checks.length === 0) {
      const message = 'Only the gate will verify each task';
      const hint =
        "List your tests under 'checks' in the main checkout's ktrdr.yaml. 'ktrdr doctor --write' adds those that it finds.";
      notice(operation, { code: 'no-checks', subject: 'checks', message, hint });
    }
    if (agentLimit(run) > 1 && isOneChain(run)) {
      const message = 'The tasks run one at a time, since each depends on the one before it';
      const hint = "Mark the independent ones with '**Depends on:** none', or with [P] in their titles.";
      notice(operation, { code: 'plan-warning', subject: plan.path, message, hint });
    }
    if (!options.detach)
      return await obeyingHalts(run, operation, (own) =>
        drive({ run, plan, runtime, sandbox, isNew: true }, own),
      );
  } finally {
    release();
  }
  return resumeInBackground(id, operation);
}

export async function mentionUncommitted(
  caller: Caller,
  plan: LoadedPlan,
  operation: Operation,
): Promise<void> {
  const { gitDir, path } = caller;
  if (path === undefined) return;
  const own = planFilesIn(path, plan);
  const files = (await editedFiles({ gitDir, path })).filter(
    (file) => !own.includes(file) && file !== SETTINGS_FILE,
  );
  if (files.length === 0) return;
  const message = `The run starts without your uncommitted changes to ${listFiles(files)}`;
  notice(operation, { code: 'uncommitted-left-out', subject: path, message });
}

async function newRun(
  own: Pick<Run, 'id' | 'options' | 'handedOver'>,
  plan: LoadedPlan,
  workspace: Workspace,
): Promise<Run> {
  const now = new Date().toISOString();
  return {
    ...own,
    startedAt: now,
    updatedAt: now,
    plan: { path: plan.path, title: plan.title },
    sandbox: referenceTo(workspace.sandbox),
    branch: workspace.branch,
    base: workspace.base,
    baseName: workspace.baseName,
    checks: (await trustedSettingsOf(workspace.sandbox)).checks.map(checkName),
    tasks: tasksForPlan(plan, [], own.options),
    newData: workspace.isReused ? 'of-another-plan' : 'own',
  };
}

export const DEFAULT_JOBS = 3;

export interface RunPlansOptions extends RunOptions, Pick<RunPlanOptions, 'cwd' | 'base' | 'detach'> {
  /** How many plans run at once. */
  jobs?: number;
  signal?: AbortSignal;
  onEvent?: (event: ProgressEvent | RunEvent, plan: string) => void;
}

export type PlanOutcome = { plan: string; run: RunSummary } | { plan: string; error: KtrdrError };

/**
 * Runs each plan in an `orchestrator-N` sandbox, with the limits applying to each. A plan that can't be read
 * throws before any starts. After that, an error in one run is that run's outcome, and never stops another.
 */
export async function runPlans(
  files: string[],
  { jobs = DEFAULT_JOBS, onEvent, ...options }: RunPlansOptions = {},
  runOne = (plan: LoadedPlan, own: RunPlanOptions) => runLoadedPlan(plan, undefined, own),
): Promise<PlanOutcome[]> {
  if (options.detach && files.length > jobs) {
    const hint = `Allow that with --jobs ${files.length}, or detach fewer.`;
    throw new KtrdrError('usage', `In the background, all ${files.length} plans would run at once`, { hint });
  }
  const work = files.map((file) => {
    const own = { ...options, onEvent: (event: ProgressEvent | RunEvent) => onEvent?.(event, file) };
    return { file, own, plan: loadPlan(file, own) };
  });
  const outcomes: PlanOutcome[] = [];
  const queue = work.entries();
  const worker = async () => {
    for (const [index, { file, own, plan }] of queue) {
      outcomes[index] = await runOne(plan, own).then(
        (run) => ({ plan: file, run }),
        (error: unknown) => ({ plan: file, error: explain(error) }),
      );
    }
  };
  await Promise.all(work.slice(0, Math.max(1, jobs)).map(worker));
  return outcomes;
}
