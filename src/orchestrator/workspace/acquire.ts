import { switchBranch } from '../../git/checkout.ts';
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
import { notice, type Operation } from '../../system/operation.ts';
import { slugify } from '../../system/text.ts';
import { servedWorker } from '../../system/worker.ts';
import { planFilesIn } from '../plan/load.ts';
import type { LoadedPlan } from '../plan/plan.ts';
import { isRunOf, sandboxOf } from '../record/find.ts';
import type { Run } from '../record/run.ts';
import { allRuns } from '../record/store.ts';
import { type Caller, chooseBranch } from './branch.ts';

/** Where a run works. */
export interface Workspace {
  sandbox: Sandbox;
  branch: string;
  base: string;
  /** Whether it is an `orchestrator-N` that an earlier plan used. */
  isReused: boolean;
}

const LISTED_FILES = 10;

/** Finds or creates the run's sandbox, and checks its branch out there. */
export async function acquireWorkspace(
  plan: LoadedPlan,
  caller: Caller,
  given: Sandbox | undefined,
  operation: Operation,
): Promise<Workspace> {
  const unfinished = allRuns().filter((run) => !run.outcome && sandboxOf(run));
  const found = given ?? (await freeSandbox({ plan, caller, unfinished }, operation));
  const problem = given && (await whyUnavailable(given, plan, unfinished, operation));
  if (problem) throw problem;
  const samePlan = unfinished.find((run) => run.plan.path === plan.path);
  if (samePlan) {
    const message = 'This plan has an unfinished run already';
    const hint = `To continue that one: ktrdr orchestrator resume ${samePlan.id}`;
    notice(operation, { code: 'run-unfinished', subject: samePlan.id, message, hint });
  }

  const { branch, base } = await chooseBranch(plan, caller, found, operation);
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
  return { sandbox, branch, base, isReused: !given && found.id !== undefined };
}

/** The first `orchestrator-N` that is free, or the name of the one to create. */
async function freeSandbox(
  { plan, caller, unfinished }: { plan: LoadedPlan; caller: Caller; unfinished: Run[] },
  operation: Operation,
): Promise<Sandbox | { name: string; id?: undefined }> {
  const records = allRecords().filter(({ commonDir }) => commonDir === caller.commonDir);
  for (let number = 1; ; number++) {
    // On a host it has the worker's name too, so that a name means one sandbox on all of the user's machines.
    const name = slugify(`orchestrator ${servedWorker() ?? ''} ${number}`);
    const record = records.find((sandbox) => sandbox.name === name);
    if (!record || record.pending?.verb === 'create') return { name };
    if (record.pending || !hasFolder(record)) continue;
    const problem = await whyUnavailable(record, plan, unfinished, operation);
    if (!problem) return findSandbox({ name: record.id, ...operation });
    if (problem.code === 'uncommitted-work') {
      const message = `Sandbox ${name} has uncommitted work, so it is left alone`;
      notice(operation, { code: 'sandbox-has-work', subject: name, message });
    }
  }
}

async function whyUnavailable(
  sandbox: Sandbox,
  plan: LoadedPlan,
  unfinished: Run[],
  operation: Operation,
): Promise<KtrdrError | undefined> {
  const run = unfinished.find((candidate) => isRunOf(sandbox, candidate));
  if (run) {
    return new KtrdrError('sandbox-busy', `Sandbox ${sandbox.name} has an unfinished run, ${run.id}`, {
      hint: `Continue it with 'ktrdr orchestrator resume ${run.id}', or add '--give-up' to give it up.`,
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
    hint: `Commit or stash it in ${sandbox.path}, or start the run from the main checkout.`,
  });
}
