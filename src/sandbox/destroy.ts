import { removeResources } from '../docker/resources.ts';
import { currentBranch } from '../git/refs.ts';
import { inspectWork } from '../git/work.ts';
import { withReservedDiskSpace } from '../system/disk-space.ts';
import { explain, hasCode, KtrdrError, messageOf } from '../system/errors.ts';
import { notice, type Operation, step } from '../system/operation.ts';
import { type HookPolicy, runHooks } from './apply/hooks.ts';
import { runTeardown } from './apply/teardown.ts';
import { hasOwnVariables } from './files/copied.ts';
import { removeSandboxFiles } from './files/env-file.ts';
import { releaseRealPorts } from './ports/real-ports.ts';
import { withSandboxLock } from './record/lock.ts';
import { unregister } from './record/registry.ts';
import { ENV_FILE, engineOf, hasFolder, type Sandbox, type Saved } from './record/sandbox.ts';
import { readRecord, removeRecord, saveRecord } from './record/store.ts';
import { finishInterruptedCopies } from './snapshots/unfinished.ts';
import { type DockerResources, dockerResourcesOf, removeAllButContainers } from './stack/resources.ts';
import { markWorkUntrusted } from './trust/commits.ts';
import { restoreSecrets } from './trust/secrets/restore.ts';
import { ignoredWork } from './worktree/ignored-work.ts';
import { claimedId, ownsFolder, unmark } from './worktree/ownership.ts';
import { assertRemovable, removeFolder, reportSaved, saveWork, worktreeToSave } from './worktree/remove.ts';
import { hasPrivateMounts, keepFiles, keepPrivateMounts } from './worktree/rescue-folder.ts';

export interface DestroyOptions extends HookPolicy, Operation {
  keepWorktree?: boolean;
}

/** What `destroy` would do. */
export interface DestroyPlan {
  sandbox: Sandbox;
  docker: DockerResources;
  folder: 'remove' | 'keep' | 'gone';
  /** The branch, which is always kept. */
  branch?: string;
}

export interface Destroyed extends Saved {
  id: string;
  name: string;
  folderKept: boolean;
}

const HOOK_CANNOT_RUN = [
  'config-invalid',
  'file-too-large',
  'not-text',
  'service-not-running',
  'unknown-service',
  'no-compose-file',
  'docker-unreachable',
] as const;

/**
 * Removes what the sandbox made, and nothing else. Work is rescued before any data goes, the branch is kept,
 * and the record goes last, so a repeat finishes an interrupted call.
 */
export function destroy(given: Sandbox, options: DestroyOptions = {}): Promise<Destroyed> {
  return withReservedDiskSpace(() => destroyUnderLock(given, options));
}

function destroyUnderLock(given: Sandbox, options: DestroyOptions): Promise<Destroyed> {
  const { id, name } = given;
  return withSandboxLock(id, options, async () => {
    await finishInterruptedCopies(options);
    const current = readRecord(id);
    // While we waited, another command may have destroyed it, or even made a new one of the same name.
    if (current?.createdAt !== given.createdAt) return { id, name, folderKept: hasFolder(given) };
    let plan = await planDestroy(current, options);
    step(options, `Destroying instance: ${name}`);
    // A hook may have started containers of its own.
    if (await runDestroyHooks(plan, options)) plan = await planDestroy(current, options);

    const saved = await stopAndSave(plan, options);
    await removeAllButContainers(current, plan.docker, options);
    step(options, '  ✓ Volumes removed');
    options.signal?.throwIfAborted();
    if (plan.folder === 'keep') await leaveFolder(current, options);
    else {
      await removeFolder(current, plan.folder === 'remove');
      step(options, '  ✓ Worktree removed');
    }
    await unregister(id);
    removeRecord(id);
    step(options, '  ✓ Registry updated');
    return { id, name, folderKept: plan.folder === 'keep', ...saved };
  });
}

/** Returns whether any ran. A failing hook stops `destroy`, as it may be the backup. One that can't start is skipped. */
async function runDestroyHooks(
  { sandbox, folder }: DestroyPlan,
  operation: DestroyOptions,
): Promise<boolean> {
  if (sandbox.pending || folder === 'gone') return false;
  try {
    return (await runHooks(sandbox, 'destroy', operation)) > 0;
  } catch (error) {
    if (!hasCode(error, ...HOOK_CANNOT_RUN)) throw error;
    notice(operation, {
      code: 'hook-skipped',
      subject: 'destroy',
      message: `Any further destroy hook was skipped. ${messageOf(error)}`,
    });
    return true;
  }
}

/** Removes the containers first, so that nothing writes during the rescue. Their data goes too, so they are killed. */
async function stopAndSave(plan: DestroyPlan, operation: Operation): Promise<Saved> {
  const before = { ...plan.sandbox, anonymousVolumes: plan.docker.anonymousVolumes };
  const earlier = before.pending?.verb === 'destroy' ? before.pending.saved : undefined;
  // From here on a repeat skips the hooks. A backup hook would find no containers, and might overwrite its backup.
  saveRecord({ ...before, pending: before.pending ?? { verb: 'destroy' } });
  releaseRealPorts(before);
  try {
    await runTeardown(before, operation);
    await removeResources(engineOf(before), 'container', plan.docker.containers, operation);
    step(operation, '  ✓ Containers stopped');
    restoreSecrets(before, operation);
    const work = await save(plan, earlier, operation);
    await markWorkUntrusted(before, work.rescued?.ref);
    const saved = { ...work, keptFiles: await keepPrivateMounts(before, work.keptFiles, operation) };
    saveRecord({ ...before, pending: { verb: 'destroy', saved } });
    return saved;
  } catch (error) {
    // No data is removed yet, so leave the sandbox usable for fixing the problem.
    if (hasCode(error, 'unrescuable-work', 'foreign-files', 'hook-failed')) saveRecord(before);
    throw error;
  }
}

async function save(
  { sandbox, folder }: DestroyPlan,
  earlier: Saved | undefined,
  operation: Operation,
): Promise<Saved> {
  if (folder === 'remove' || (folder === 'gone' && !earlier)) return saveWork(sandbox, operation, earlier);
  // A folder that stays loses only its `.env.sandbox`.
  const saved = { ...earlier, keptFiles: await keepFiles(sandbox, [], earlier?.keptFiles) };
  reportSaved(saved, operation);
  return saved;
}

async function leaveFolder(sandbox: Sandbox, options: DestroyOptions): Promise<void> {
  const { restoreFiles } = await import('./files/rewritten.ts');
  await restoreFiles(sandbox);
  if ((claimedId(sandbox.path) ?? sandbox.id) === sandbox.id) removeSandboxFiles(sandbox);
  unmark(sandbox);
  const reason = options.keepWorktree ? '' : ", as 'create' did not make it";
  step(options, `  ✓ Folder kept${reason}: ${sandbox.path}`);
}

export interface WorkToRescue {
  changed: string[];
  detached: boolean;
  /** Ignored files, which are kept outside git. */
  edited: string[];
}

/** Changes nothing. Throws when destroying the sandbox would lose work, or leave Docker resources unrecorded. */
export async function planDestroy(sandbox: Sandbox, options: DestroyOptions = {}): Promise<DestroyPlan> {
  const folder = folderAction(sandbox, options);
  const [docker, branch] = await Promise.all([
    dockerResourcesOf(sandbox, options).catch((error: unknown) => {
      throw hasCode(error, 'docker-unreachable', 'program-missing') ? engineNeeded(sandbox, error) : error;
    }),
    currentBranch(sandbox),
    folder !== 'keep' && assertRemovable(sandbox),
  ]);
  return { sandbox, docker, folder, branch };
}

export async function workToRescue({ sandbox, folder }: DestroyPlan): Promise<WorkToRescue> {
  const nothing = { changed: [], detached: false };
  const worktree = folder === 'keep' ? undefined : worktreeToSave(sandbox);
  // This is only a preview. Files that only root can read are chowned later, before the rescue itself.
  const { changed, detached } = worktree ? await inspectWork(worktree).catch(() => nothing) : nothing;
  const ignored = worktree && folder === 'remove' ? await ignoredWork(sandbox).catch(() => []) : [];
  const edited = [
    ...ignored,
    ...(folder === 'remove' && hasOwnVariables(sandbox) ? [ENV_FILE] : []),
    ...(hasPrivateMounts(sandbox) ? ['its private copies of outside mounts'] : []),
  ];
  return { changed, detached, edited };
}

function folderAction(sandbox: Sandbox, { keepWorktree }: DestroyOptions): DestroyPlan['folder'] {
  if (!hasFolder(sandbox)) return 'gone';
  return !keepWorktree && ownsFolder(sandbox) ? 'remove' : 'keep';
}

function engineNeeded({ id, name }: Sandbox, cause: unknown): KtrdrError {
  const remains = `The containers, networks, volumes and images of ${id} remain, as does its folder, and it stays on record.`;
  const hint = `${explain(cause).hint}\nThe command to repeat is 'ktrdr sandbox destroy ${name}'.`;
  return new KtrdrError('docker-unreachable', `${messageOf(cause)}\n${remains}`, { hint, cause });
}
