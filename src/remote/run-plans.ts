// Starting runs, here or on a host.
import { join } from 'node:path';
import { checkedOutBranches } from '../git/checkout.ts';
import { signsCommits } from '../git/commits.ts';
import { findBranch, resolveCommit } from '../git/refs.ts';
import { loadPlan } from '../orchestrator/plan/load.ts';
import type { LoadedPlan } from '../orchestrator/plan/plan.ts';
import type { RunSummary } from '../orchestrator/record/summary.ts';
import * as local from '../orchestrator/run.ts';
import { findCaller, wantedBranch } from '../orchestrator/workspace/branch.ts';
import { allRecords } from '../sandbox/record/store.ts';
import { repositoryHolding } from '../sandbox/worktree/checkouts.ts';
import { projectOf } from '../sandbox/worktree/identity.ts';
import { KtrdrError } from '../system/errors.ts';
import { workingFolder } from '../system/files.ts';
import { notice, progress } from '../system/operation.ts';
import { findRemoteSandbox, type RemoteSandbox } from './find.ts';
import { mirrorOn } from './mirrors.ts';
import { findHost, type Worker, workerName } from './record/host.ts';
import { workerOf } from './record/mirror.ts';
import { measureWorkers, roomiest } from './room.ts';
import { changeRun } from './runs.ts';
import { mirroredPath } from './transfer/plans.ts';
import { sendProject } from './transfer/send.ts';

export interface HostOption {
  /** Runs on this host. Default: where `sandbox` is, or else this machine. */
  host?: string;
}

export type RunPlanOptions = local.RunPlanOptions & HostOption;
export type RunPlansOptions = local.RunPlansOptions & HostOption;

/** Runs a plan until it is done or waits for a person. An abort or an error throws, and the run can be resumed. */
export async function runPlan(
  file: string,
  { host: name, ...options }: RunPlanOptions = {},
): Promise<RunSummary> {
  const host = name === undefined ? undefined : findHost(name);
  const given = options.sandbox === undefined ? undefined : await findRemoteSandbox(options.sandbox, options);
  if (host && options.sandbox !== undefined && given?.mirror.host !== host.name) {
    const hint = 'Leave out --host, as the sandbox says where to run. Or leave out --sandbox.';
    throw new KtrdrError(
      'sandbox-not-found',
      `Host ${host.name} has no sandbox named ${JSON.stringify(options.sandbox)}`,
      { hint },
    );
  }
  if (given) return runOn(workerOf(given.mirror), loadPlan(file, { cwd: options.cwd }), options, given);
  if (!host) return local.runPlan(file, options);
  const plan = loadPlan(file, { cwd: options.cwd });
  return runOn(roomiest(await measureWorkers(host, options)).worker, plan, options);
}

/** On a host, each plan goes to the worker with the most room, and `jobs` is by default that of all workers together. */
export async function runPlans(
  files: string[],
  { host: name, ...options }: RunPlansOptions = {},
): Promise<local.PlanOutcome[]> {
  if (name === undefined) return local.runPlans(files, options);
  const workers = await measureWorkers(findHost(name), {
    signal: options.signal,
    onEvent: (event) => options.onEvent?.(event, name),
  });
  const jobs = options.jobs ?? local.DEFAULT_JOBS * workers.length;
  return local.runPlans(files, { ...options, jobs }, async (plan, own) => {
    const chosen = roomiest(workers);
    chosen.runs++;
    const run = await runOn(chosen.worker, plan, own).finally(() => chosen.runs--);
    if (run.status === 'running') chosen.runs++;
    return run;
  });
}

async function runOn(
  worker: Worker,
  plan: LoadedPlan,
  options: local.RunPlanOptions,
  given?: RemoteSandbox,
): Promise<RunSummary> {
  const operation = { signal: options.signal, onEvent: options.onEvent };
  const caller = await findCaller(
    given ? await folderFor(given, options) : workingFolder(options.cwd),
    undefined,
    options.base,
  );
  const project = await projectOf(caller);
  const mirror = given?.mirror ?? (await mirrorOn(worker, project, false, operation));
  progress(operation, `Running on ${workerName(worker)}`);
  if (!given && options.base === undefined) await local.mentionUncommitted(caller, plan, operation);
  if (await signsCommits(caller.gitDir)) {
    const message = `Your signing key stays here, so the run's commits are signed only if git on ${mirror.host} is set up for that`;
    notice(operation, { code: 'not-signed', subject: mirror.host, message });
  }

  const branch = wantedBranch(plan);
  const existing = plan.branch ? await findBranch(caller, plan.branch) : undefined;
  const tip = existing && (await resolveCommit(caller, existing));
  const sent = { file: plan.path, checkout: caller.path };
  const name = mirroredPath(mirror, sent, plan.path);
  const folder = await sendProject(
    mirror,
    project,
    {
      starts: [caller.start.commit, ...(tip ? [tip] : [])],
      // A run on this machine would leave a checked-out branch alone too.
      granted: (await checkedOutBranches(caller)).has(branch) ? [] : [branch],
      stems: [branch],
      plans: { [name]: sent },
      ignoredFiles: !given,
    },
    operation,
  );

  // The mirror's HEAD is the main checkout's.
  const isDefault =
    options.base === undefined &&
    (given || caller.head === (await resolveCommit({ gitDir: caller.commonDir }, 'HEAD')));
  const there = {
    ...options,
    file: join(folder, name),
    sandbox: given?.sandbox.id,
    base: isDefault ? undefined : caller.start.commit,
  };
  return changeRun(mirror, 'runPlan', there, true);
}

/** The current folder, unless that is outside the sandbox's project. */
async function folderFor({ mirror }: RemoteSandbox, { cwd }: local.RunPlanOptions): Promise<string> {
  const isInside =
    (await repositoryHolding(workingFolder(cwd), allRecords()))?.commonDir === mirror.commonDir;
  return isInside ? workingFolder(cwd) : (mirror.mainPath ?? mirror.commonDir);
}
