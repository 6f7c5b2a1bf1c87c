// The verbs that act on many of a repository's sandboxes at once.
import { type DefaultBranch, defaultBranchOf, remotesOf } from '../git/default-branch.ts';
import { howMerged, type MergeKind } from '../git/merged.ts';
import { currentBranch, fetchBranch, resolveCommit } from '../git/refs.ts';
import { discoverRepository, mainTarget, type Repository } from '../git/repository.ts';
import { explain, KtrdrError } from '../system/errors.ts';
import { workingFolder } from '../system/files.ts';
import { notice, type Operation } from '../system/operation.ts';
import type { HookPolicy } from './apply/hooks.ts';
import { loadCatalog } from './catalog.ts';
import { type Destroyed, type DestroyPlan, destroy, planDestroy } from './destroy.ts';
import { down } from './down.ts';
import { findSandbox } from './find.ts';
import { forwarderOf } from './ports/real-ports.ts';
import { agentProcess } from './record/agent.ts';
import { hasFolder, type Sandbox } from './record/sandbox.ts';
import { dockerResourcesOf } from './stack/resources.ts';
import { repositoryHolding, sandboxesAt } from './worktree/checkouts.ts';

/** Says why a sandbox must be left alone, if it must. Only a higher layer knows of runs. */
export type InUse = (sandbox: Sandbox) => string | undefined;

export interface DownAllOptions extends Operation {
  cwd?: string;
  /** Leaves this sandbox running, by its name or id. `true` means the one that holds `cwd`. */
  except?: string | true;
}

export interface PruneMergedOptions extends HookPolicy, Operation {
  cwd?: string;
  /** Returns what would be destroyed, and destroys nothing. */
  dryRun?: boolean;
  /** Called once before anything is destroyed, unless nothing is merged. Throw to cancel. */
  review?: (plans: readonly MergedPlan[]) => Promise<void>;
}

interface Merge {
  branch: string;
  /** The branch's head when it was found to be merged. */
  commit: string;
  how: MergeKind;
  /** `main` or `origin/main`. */
  into: string;
}

export type MergedPlan = DestroyPlan & { merge: Merge };

/** Unless it is a dry run, it also has the fields that `destroy` returns. */
export type PrunedMerged = Pick<Sandbox, 'id' | 'name' | 'path'> & Merge & Partial<Destroyed>;

/** Stops each sandbox that is up, and returns those. Outside a repository, that means every project's. */
export async function downAll(inUse: InUse, options: DownAllOptions = {}): Promise<Sandbox[]> {
  const { except, cwd, signal, onEvent } = options;
  const kept = except && (await findSandbox({ ...options, cwd, name: except === true ? undefined : except }));
  const usable = await usableSandboxes(options);
  const sandboxes = kept
    ? usable.filter(({ id, commonDir }) => commonDir === kept.commonDir && id !== kept.id)
    : await sandboxesAt(workingFolder(cwd), usable);
  return despiteFailures(sandboxes, options, async (sandbox) => {
    const { containers } = await dockerResourcesOf(sandbox, options);
    const isUp = containers.length > 0 || forwarderOf(sandbox);
    return isUp && isFree(sandbox, inUse, options) ? down(sandbox, { signal, onEvent }) : undefined;
  });
}

/** Destroys the repository's sandboxes whose branch has reached the default branch, as `destroy` does. The branches are kept. */
export async function pruneMerged(inUse: InUse, options: PruneMergedOptions = {}): Promise<PrunedMerged[]> {
  const cwd = workingFolder(options.cwd);
  const usable = await usableSandboxes(options);
  const repository = (await repositoryHolding(cwd, usable)) ?? (await discoverRepository(cwd));
  const target = await fetchDefaultBranch(repository, options);
  const plans: MergedPlan[] = [];
  for (const sandbox of usable.filter(({ commonDir }) => commonDir === repository.commonDir)) {
    const merge = target && (await mergeOf(sandbox, target));
    if (!merge || !isFree(sandbox, inUse, options)) continue;
    try {
      plans.push({ ...(await planDestroy(sandbox, options)), merge });
    } catch (error) {
      if (!(error instanceof KtrdrError) || error.fault !== 'user') throw error;
      skip(sandbox, error.message, options, error.hint);
    }
  }
  if (plans.length > 0) await options.review?.(plans);

  return despiteFailures(plans, options, async ({ sandbox, merge }) => {
    const pruned = { id: sandbox.id, name: sandbox.name, path: sandbox.path, ...merge };
    if (options.dryRun) return pruned;
    // The question may have been open for hours.
    if ((await resolveCommit({ gitDir: sandbox.gitDir }, 'HEAD')) !== merge.commit)
      return skip(sandbox, 'It has new commits', options);
    return isFree(sandbox, inUse, options) ? { ...pruned, ...(await destroy(sandbox, options)) } : undefined;
  });
}

async function usableSandboxes(operation: Operation): Promise<Sandbox[]> {
  return (await loadCatalog(operation)).registered.filter(
    (sandbox) => hasFolder(sandbox) && !sandbox.pending,
  );
}

/** A pull request is merged on the forge, and the local branch may not have been pulled since. */
async function fetchDefaultBranch(
  repository: Repository,
  operation: Operation,
): Promise<DefaultBranch | undefined> {
  const branch = await defaultBranchOf(repository.commonDir);
  if (!branch) return undefined;
  for (const remote of remotesOf(branch)) {
    const subject = `${remote}/${branch.name}`;
    if (!(await fetchBranch(mainTarget(repository), remote, branch.name, operation)))
      notice(operation, {
        code: 'remote-unreachable',
        subject,
        message: `${subject} could not be fetched, so the latest merges may be missed`,
      });
  }
  return branch;
}

async function mergeOf(sandbox: Sandbox, target: DefaultBranch): Promise<Merge | undefined> {
  const branch = await currentBranch(sandbox);
  // A main checkout outlives the branches that are checked out in it.
  if (!branch || branch === target.name || sandbox.path === sandbox.mainPath) return undefined;
  const commit = await resolveCommit(sandbox, 'HEAD');
  if (!commit) return undefined;
  for (const ref of target.refs) {
    const how = await howMerged(sandbox.commonDir, branch, ref);
    if (how) return { branch, commit, how, into: ref.replace(/^refs\/\w+\//, '') };
  }
  return undefined;
}

function isFree(sandbox: Sandbox, inUse: InUse, operation: Operation): boolean {
  const reason = inUse(sandbox) ?? (agentProcess(sandbox.id) ? 'An agent is running in it' : undefined);
  if (reason) skip(sandbox, reason, operation);
  return !reason;
}

function skip({ name }: Sandbox, reason: string, operation: Operation, hint?: string): undefined {
  notice(operation, { code: 'sandbox-skipped', subject: name, message: `Skipping ${name}. ${reason}`, hint });
  return undefined;
}

/** Does `work` for all, and only then throws the first failure. Later ones are notices. */
async function despiteFailures<Item, Result>(
  items: readonly Item[],
  operation: Operation,
  work: (item: Item) => Promise<Result | undefined>,
): Promise<Result[]> {
  const results: Result[] = [];
  let failure: KtrdrError | undefined;
  for (const item of items) {
    try {
      const result = await work(item);
      if (result !== undefined) results.push(result);
    } catch (thrown) {
      operation.signal?.throwIfAborted();
      const error = explain(thrown);
      if (failure)
        notice(operation, { code: error.code, subject: '', message: error.message, hint: error.hint });
      failure ??= error;
    }
  }
  if (failure) throw failure;
  return results;
}
