import { checkedOutBranches, switchBranch } from '../../git/checkout.ts';
import { currentBranch } from '../../git/refs.ts';
import { discoverRepository } from '../../git/repository.ts';
import { inspectWork } from '../../git/work.ts';
import { dropNewBranch } from '../../git/worktrees.ts';
import { createSandbox } from '../../sandbox/create.ts';
import { distrustSandbox } from '../../sandbox/distrust.ts';
import { findSandbox } from '../../sandbox/find.ts';
import { hasFolder, type Sandbox } from '../../sandbox/record/sandbox.ts';
import { allRecords } from '../../sandbox/record/store.ts';
import { isUntrustedSource } from '../../sandbox/trust/state.ts';
import { chownForCheckout } from '../../sandbox/worktree/foreign-files.ts';
import { KtrdrError } from '../../system/errors.ts';
import { withLock } from '../../system/lock.ts';
import { notice, type Operation, step } from '../../system/operation.ts';
import { slugify } from '../../system/text.ts';
import { servedWorker } from '../../system/worker.ts';
import { planFilesIn } from '../plan/load.ts';
import type { LoadedPlan } from '../plan/plan.ts';
import { isRunOf, sandboxOf } from '../record/find.ts';
import type { Run } from '../record/run.ts';
import { allRuns } from '../record/store.ts';
import { type Caller, chooseBranch, findCaller } from './branch.ts';
import { commitsOfOthers, requireTip, unmergedTip } from './history.ts';

/** Where a run works. */
export interface Workspace extends Pick<Run, 'branch' | 'base' | 'baseName'> {
  sandbox: Sandbox;
  /** Whether it is an `orchestrator-N` that an earlier plan used. */
  isReused: boolean;
}

interface Request {
  plan: LoadedPlan;
  caller: Caller;
  /** Every other run, newest first. */
  runs: Run[];
}

/** One that doesn't exist yet has only a name. */
type FreeSandbox = Sandbox | { name: string; id?: undefined };

const LISTED_FILES = 10;

/** Finds or creates the run's sandbox, and checks its branch out there. */
export async function acquireWorkspace(
  plan: LoadedPlan,
  caller: Caller,
  given: Sandbox | undefined,
  operation: Operation,
): Promise<Workspace> {
  const request = { plan, caller, runs: allRuns() };
  const found = given ?? (await freeSandbox(request, operation));
  const problem = given && (await whyUnavailable(given, request, operation));
  if (problem) throw problem;
  await mentionEarlierRun(request, operation);

  const place = await chooseBranch(plan, caller, found, operation);
  const sandbox = await checkOut(found, caller, place, operation);
  return { ...place, sandbox, isReused: !given && found.id !== undefined };
}

/** Finds the sandbox that has a finished run's branch. If none has it any more, checks it out in a free one. */
export async function reacquireWorkspace(
  run: Run,
  plan: LoadedPlan,
  operation: Operation,
): Promise<Pick<Workspace, 'sandbox' | 'isReused'>> {
  const { branch } = run;
  const { commonDir, mainPath } = sandboxOf(run) ?? (await discoverRepository(run.sandbox.commonDir));
  const caller = await findCaller(mainPath ?? commonDir);
  const request = { plan, caller, runs: allRuns().filter(({ id }) => id !== run.id) };
  const tip = await requireTip(run);
  const holder = (await checkedOutBranches(caller)).get(branch);
  if (holder === undefined) {
    const found = await freeSandbox(request, operation);
    const sandbox = await checkOut(found, caller, { branch, base: tip }, operation);
    step(operation, `✓ ${branch} is checked out in sandbox ${sandbox.name}`);
    return { sandbox, isReused: found.id !== undefined };
  }
  const record = allRecords().find(({ gitDir }) => gitDir === holder);
  if (!record) {
    throw new KtrdrError('branch-changed', `${branch} is checked out in a folder that is no sandbox`, {
      hint: "Switch to another branch there, and repeat the command. 'git worktree list' shows the folder.",
    });
  }
  const sandbox = await findSandbox({ name: record.id, ...operation });
  const problem = await whyUnavailable(sandbox, request, operation);
  if (problem) throw problem;
  return { sandbox, isReused: false };
}

/** Saving a run reserves its sandbox and its branch, so choosing them and saving it happen under this lock. */
export function reserving<T>(commonDir: string, operation: Operation, work: () => Promise<T>): Promise<T> {
  return withLock(`new-run-${slugify(commonDir).slice(-100)}`, operation, work);
}

async function checkOut(
  found: FreeSandbox,
  caller: Caller,
  { branch, base }: Pick<Run, 'branch' | 'base'>,
  operation: Operation,
): Promise<Sandbox> {
  // Unreviewed commits arrive last, so that the create hooks and the last trusted stack are those of the user's files.
  const isUnreviewed = await isUntrustedSource(caller, base);
  const start = isUnreviewed ? { base: caller.head } : { branch, base };
  const sandbox =
    found.id !== undefined
      ? found
      : await createSandbox({ name: found.name, cwd: caller.cwd, ...start, ...operation });
  if (isUnreviewed) await distrustSandbox(sandbox, operation);
  await switchBranch(sandbox, branch, base);
  if (isUnreviewed && found.id === undefined) await dropNewBranch(sandbox.commonDir, sandbox.id, caller.head);
  return sandbox;
}

async function mentionEarlierRun({ plan, caller, runs }: Request, operation: Operation): Promise<void> {
  const earlier = runs.filter((run) => run.plan.path === plan.path);
  const unfinished = earlier.find((run) => !run.outcome && sandboxOf(run));
  const [latest] = earlier;
  if (unfinished) {
    const message = 'This plan has an unfinished run already';
    const hint = `To continue that one: ktrdr orchestrator resume ${unfinished.id}`;
    notice(operation, { code: 'run-unfinished', subject: unfinished.id, message, hint });
  } else if (latest?.outcome === 'completed' && (await unmergedTip(latest, caller.start.commit))) {
    const message = `This plan has been run on ${latest.branch}, which is not merged`;
    const hint = `To run only the tasks added since, on that branch: ktrdr orchestrator resume ${latest.id}`;
    notice(operation, { code: 'run-unmerged', subject: latest.id, message, hint });
  }
}

/** Whether a person has committed to the branch of an earlier run here, and it isn't merged yet. */
async function isUnderReview(sandbox: Sandbox, { caller, runs }: Request): Promise<boolean> {
  const branch = await currentBranch(sandbox);
  const run = runs.find((one) => one.sandbox.commonDir === sandbox.commonDir && one.branch === branch);
  const tip = run && (await unmergedTip(run, caller.head));
  return run !== undefined && tip !== undefined && (await commitsOfOthers(run, tip)).length > 0;
}

/** The first `orchestrator-N` that is free, or the name of the one to create. */
async function freeSandbox(request: Request, operation: Operation): Promise<FreeSandbox> {
  const records = allRecords().filter(({ commonDir }) => commonDir === request.caller.commonDir);
  for (let number = 1; ; number++) {
    // On a host it has the worker's name too, so that a name means one sandbox on all of the user's machines.
    const name = slugify(`orchestrator ${servedWorker() ?? ''} ${number}`);
    const record = records.find((sandbox) => sandbox.name === name);
    if (!record || record.pending?.verb === 'create') return { name };
    if (record.pending || !hasFolder(record)) continue;
    const problem = await whyUnavailable(record, request, operation);
    if (problem?.code === 'sandbox-busy') continue;
    if (!problem && !(await isUnderReview(record, request)))
      return findSandbox({ name: record.id, ...operation });
    const work = problem ? 'uncommitted work' : "your commits on a run's unmerged branch";
    const message = `Sandbox ${name} has ${work}, so it is left alone`;
    notice(operation, { code: 'sandbox-has-work', subject: name, message });
  }
}

async function whyUnavailable(
  sandbox: Sandbox,
  { plan, runs }: Request,
  operation: Operation,
): Promise<KtrdrError | undefined> {
  const run = runs.find((candidate) => !candidate.outcome && isRunOf(sandbox, candidate));
  if (run) {
    return new KtrdrError('sandbox-busy', `Sandbox ${sandbox.name} has an unfinished run, ${run.id}`, {
      hint: `Continue it with 'ktrdr orchestrator resume ${run.id}', or give it up with 'ktrdr orchestrator stop ${run.id}'.`,
    });
  }
  await chownForCheckout(sandbox, operation);
  const { changed, detached } = await inspectWork(sandbox);
  const own = planFilesIn(sandbox.path, plan);
  const files = changed.filter((file) => !own.includes(file));
  if (files.length === 0 && !detached) return undefined;
  const listed = detached ? ['commits that are on no branch'] : files.slice(0, LISTED_FILES);
  const more = files.length > LISTED_FILES ? [`and ${files.length - LISTED_FILES} more`] : [];
  const message = [`Sandbox ${sandbox.name} has uncommitted work:`, ...listed, ...more].join('\n  ');
  return new KtrdrError('uncommitted-work', message, {
    hint: `Commit or stash it in ${sandbox.path}, and repeat the command.`,
  });
}
