import { removeResources } from '../docker/resources.ts';
import { withReservedDiskSpace } from '../system/disk-space.ts';
import { hasCode, messageOf } from '../system/errors.ts';
import { notice, type Operation, step } from '../system/operation.ts';
import { runHooks } from './apply/hooks.ts';
import { type DestroyOptions, type DestroyPlan, planDestroy } from './destroy-plan.ts';
import { hasOwnVariables, keepFiles } from './files/copied.ts';
import { removeSandboxFiles } from './files/env-file.ts';
import { withSandboxLock } from './record/lock.ts';
import { unregister } from './record/registry.ts';
import { ENV_FILE, engineOf, hasFolder, type Sandbox, type Saved } from './record/sandbox.ts';
import { readRecord, removeRecord, saveRecord } from './record/store.ts';
import { finishInterruptedCopies } from './snapshots/unfinished.ts';
import { removeAllButContainers } from './stack/resources.ts';
import { claimedId, unmark } from './worktree/ownership.ts';
import { removeFolder } from './worktree/remove.ts';
import { reportSaved, saveWork } from './worktree/rescue.ts';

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
    if (plan.folder === 'keep') leaveFolder(current, options);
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

/** Whether any ran. A hook that fails stops us, as it may have been the backup. One that can't even be tried doesn't. */
async function runDestroyHooks({ sandbox, folder }: DestroyPlan, operation: Operation): Promise<boolean> {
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

/** The containers go first, so that nothing writes during the rescue. With the data going too, a graceful stop gains nothing. */
async function stopAndSave(plan: DestroyPlan, operation: Operation): Promise<Saved> {
  const before = { ...plan.sandbox, anonymousVolumes: plan.docker.anonymousVolumes };
  const earlier = before.pending?.verb === 'destroy' ? before.pending.saved : undefined;
  // From here on a repeat skips the hooks. A backup hook would find no containers, and might overwrite its backup.
  saveRecord({ ...before, pending: before.pending ?? { verb: 'destroy' } });
  try {
    await removeResources(engineOf(before), 'container', plan.docker.containers, operation);
    step(operation, '  ✓ Containers stopped');
    const saved = await save(plan, earlier, operation);
    saveRecord({ ...before, pending: { verb: 'destroy', saved } });
    return saved;
  } catch (error) {
    // No data has gone, so the sandbox can be used to deal with what stopped us.
    if (hasCode(error, 'unrescuable-work', 'foreign-files')) saveRecord(before);
    throw error;
  }
}

async function save(
  { sandbox, folder }: DestroyPlan,
  earlier: Saved | undefined,
  operation: Operation,
): Promise<Saved> {
  if (folder === 'remove' || (folder === 'gone' && !earlier)) return saveWork(sandbox, operation);
  // A folder that stays loses only its `.env.sandbox`.
  const keptFiles = folder === 'keep' && hasOwnVariables(sandbox) && keepFiles(sandbox, [ENV_FILE]);
  const saved = { ...earlier, ...(keptFiles && { keptFiles }) };
  reportSaved(saved, operation);
  return saved;
}

function leaveFolder(sandbox: Sandbox, options: DestroyOptions): void {
  if ((claimedId(sandbox.path) ?? sandbox.id) === sandbox.id) removeSandboxFiles(sandbox);
  unmark(sandbox);
  const reason = options.keepWorktree ? '' : ", as 'create' did not make it";
  step(options, `  ✓ Folder kept${reason}: ${sandbox.path}`);
}
