import { hasPostCheckout } from '../git/post-checkout.ts';
import { currentBranch } from '../git/refs.ts';
import { dropNewBranch } from '../git/worktrees.ts';
import { explain, KtrdrError, messageOf } from '../system/errors.ts';
import { workingFolder } from '../system/files.ts';
import { notice, type Operation } from '../system/operation.ts';
import { shellWord } from '../system/text.ts';
import { runGitHook } from './apply/git-hook.ts';
import { type HookPolicy, permitUntrustedHooks, runHooks } from './apply/hooks.ts';
import { loadCatalog } from './catalog.ts';
import { openSlots, type SlotChoice } from './ports/allocate.ts';
import { assertUsable, withSandboxLock } from './record/lock.ts';
import { isRegistered, unregister } from './record/registry.ts';
import { hasFolder, isHalfCreated, type PendingCreate, type Sandbox } from './record/sandbox.ts';
import { readRecord, removeRecord, saveRecord } from './record/store.ts';
import { isUntrusted } from './record/trust.ts';
import { followMove } from './repair/folder.ts';
import type { DataSource } from './snapshots/fork.ts';
import { finishInterruptedCopies } from './snapshots/unfinished.ts';
import { dockerResourcesOf } from './stack/resources.ts';
import { provision } from './stack/stack.ts';
import { restoreSecrets } from './trust/secrets/restore.ts';
import { removeVault } from './trust/secrets/vault.ts';
import { isUntrustedSource, startState, tryPrepareStack, withholdSecrets } from './trust/state.ts';
import { makeCheckout, newSandboxLocation, takeOver } from './worktree/add.ts';
import { type BranchOptions, chooseBranch } from './worktree/branch.ts';
import { folderName, idFor, type Project, projectAt, sandboxName } from './worktree/identity.ts';
import { ownsFolder } from './worktree/ownership.ts';
import { removeFolder, saveWork } from './worktree/remove.ts';

export interface CreateOptions extends BranchOptions, HookPolicy {
  name: string;
  /** Any folder of the project. Default: the current one. */
  cwd?: string;
  /** Default: the first that is free. */
  slot?: SlotChoice;
  /** Starts it with a copy of the data of `main`, a snapshot or a sandbox. */
  dataFrom?: string;
  /** Makes it untrusted, even if it has no commit that is known to be unreviewed. */
  untrusted?: boolean;
}

/** What was asked for, with the project and the source of the data looked up. */
interface Request extends CreateOptions {
  project: Project;
  data?: DataSource;
}

// Few calls copy data, and that code brings all that starts containers.
const loadFork = () => import('./snapshots/fork.ts');

/** Creates a worktree beside the main checkout, with its own slot. A failure is undone, and a repeat finishes a killed call. */
export async function createSandbox(options: CreateOptions): Promise<Sandbox> {
  const name = sandboxName(options.name);
  const { all, registered } = await loadCatalog(options);
  const project = await projectAt(workingFolder(options.cwd), all);
  const id = idFor(project, name, all);
  const existing = all.find((sandbox) => sandbox.id === id);
  // A sandbox that was only moved must not be mistaken for a deleted one.
  if (existing) await followMove(existing, options);

  const created = await withSandboxLock(id, options, async () => {
    await finishInterruptedCopies(options);
    const earlier = readRecord(id);
    if (earlier && earlier.commonDir !== project.repository.commonDir) return undefined;
    // A repeat without `dataFrom` must still copy the data that the interrupted call was asked for.
    const dataFrom =
      options.dataFrom ?? (earlier?.pending?.verb === 'create' ? earlier.pending.dataFrom : undefined);
    const data =
      dataFrom === undefined
        ? undefined
        : await (await loadFork()).checkSource(project, dataFrom, id, options);
    const request = { ...options, project, dataFrom, data };
    if (earlier?.pending) {
      if (earlier.pending.verb !== 'create') assertUsable(earlier, earlier);
      if (await canFinish(earlier, request)) return finish(earlier, request);
      await undoCreate(earlier, { ...options, mayHoldWork: true });
    }
    const blank = newSandboxLocation(project, id, options.name);
    const others = registered.filter((other) => other.id !== id);
    // This refuses a bad slot before anything is made. The slot itself is taken later, under the registry's lock.
    openSlots(blank, others, project.settings.slots, options.slot ?? 'any');
    return make(blank, request);
  });
  // Another repository of the same name has just taken the id. The retry picks an id with a suffix.
  return created ?? createSandbox(options);
}

/**
 * Fixes the hint of an `up` that failed right after `create`. The hint assumes that the user is in the sandbox
 * and can repeat the command, but they are outside it, and a second `create` is refused.
 */
export function failedFirstStart({ name, path }: Sandbox, thrown: unknown): KtrdrError {
  const { code, message, hint } = explain(thrown);
  const steps = [
    `Sandbox ${name} was created. Continue in its folder: cd ${shellWord(path)}`,
    ...(code === 'interrupted' ? [] : [hint]),
    "The command to repeat there is 'ktrdr sandbox up', not 'create'.",
  ];
  return new KtrdrError(code, message, { hint: steps.join('\n'), cause: thrown });
}

/** Keeps an interrupted call's checkout if it has all its files, since someone may have worked in it. */
async function canFinish(unfinished: Sandbox, { branch }: Request): Promise<boolean> {
  if (isHalfCreated(unfinished) || !ownsFolder(unfinished)) return false;
  return branch === undefined || branch === (await currentBranch(unfinished));
}

async function make(location: Sandbox, request: Request): Promise<Sandbox> {
  const { project, dataFrom } = request;
  const branch = await chooseBranch(project.repository, folderName(project, location), request);
  const newBranch = branch.start && { name: branch.name, commit: branch.start.commit };
  const pending: PendingCreate = { verb: 'create', newBranch, dataFrom };
  const tip = branch.start?.commit ?? `refs/heads/${branch.name}`;
  const untrusted = (await isUntrustedSource(location, tip)) || request.untrusted;
  const permitted =
    untrusted &&
    (await permitUntrustedHooks(location, 'create', project.settings.hooks.create ?? [], request));
  const blank = { ...(await takeOver(location, request)), pending };
  try {
    startState(saveRecord(blank), !untrusted, request);
    const checkout = await makeCheckout(blank, branch, project, request);
    return await finish(saveRecord({ ...checkout, pending: { ...pending, filled: true } }), {
      ...request,
      ...permitted,
    });
  } catch (error) {
    await undoAfterFailure(readRecord(blank.id) ?? blank, request);
    // Ctrl-C also reaches the programs that we run, and their failure is only its effect.
    request.signal?.throwIfAborted();
    throw error;
  }
}

/** Every step can be repeated. */
async function finish(checkout: Sandbox, request: Request): Promise<Sandbox> {
  const { slot = 'any' } = request;
  const keepsSlot = isRegistered(checkout) && (typeof slot !== 'number' || slot === checkout.slot);
  const newSlot = keepsSlot ? undefined : slot;
  let sandbox = await provision(checkout, request.project, newSlot, request);
  await runGitHook(sandbox, request);
  await runHooks(sandbox, 'create', request);
  // After the hooks, which a person has allowed, and which may fetch more secrets.
  if (isUntrusted(sandbox.id))
    sandbox = await withholdSecrets(sandbox, await tryPrepareStack(sandbox, request), request);
  if (request.data) sandbox = await (await loadFork()).forkData(sandbox, request.data, request);
  request.signal?.throwIfAborted();
  return saveRecord({ ...sandbox, pending: undefined });
}

async function undoAfterFailure(sandbox: Sandbox, request: Request): Promise<void> {
  // Only a hook or a copy of data takes long enough for someone to have begun work in the folder.
  const wasSlow = request.project.settings.hooks.create !== undefined || request.data !== undefined;
  try {
    const mayHoldWork =
      !isHalfCreated(sandbox) && (wasSlow || (hasFolder(sandbox) && (await hasPostCheckout(sandbox))));
    await undoCreate(sandbox, { ...request, mayHoldWork });
  } catch (error) {
    const hint = `Repeat the command to finish it, or run 'ktrdr sandbox destroy ${sandbox.name}'.`;
    notice(request, {
      code: 'create-unfinished',
      subject: sandbox.name,
      message: `The unfinished sandbox stays on record. ${messageOf(error)}`,
      hint,
    });
  }
}

/** Undoes an unfinished `create`. It can be repeated, and ignores the abort signal. */
async function undoCreate(
  sandbox: Sandbox,
  { mayHoldWork, onEvent }: Operation & { mayHoldWork: boolean },
): Promise<void> {
  const { id, commonDir, pending } = sandbox;
  const owned = ownsFolder(sandbox);
  if (mayHoldWork) restoreSecrets(sandbox, { onEvent });
  else removeVault(id);
  if (mayHoldWork && (owned || !hasFolder(sandbox))) await saveWork(sandbox, { onEvent });
  await removeFolder(sandbox, owned);
  const branch = pending?.verb === 'create' && pending.newBranch;
  if (branch) await dropNewBranch(commonDir, branch.name, branch.commit);
  await unregister(id);

  // Docker resources under this id may come from a hook or a deleted sandbox. Keep the record for `prune`.
  const inDocker = sandbox.engine ?? Object.values(await dockerResourcesOf(sandbox, {})).flat().length > 0;
  if (inDocker) saveRecord({ ...sandbox, pending: undefined, slot: 0 });
  else removeRecord(id);
}
