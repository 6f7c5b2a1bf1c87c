import { existsSync, renameSync } from 'node:fs';
import { removeResources } from '../docker/resources.ts';
import { forgetWorktree } from '../git/worktrees.ts';
import { hasCode, messageOf } from '../system/errors.ts';
import { notice, type Operation, step } from '../system/operation.ts';
import { removeTree } from '../system/remove-tree.ts';
import { removeUnlessInUse, removeVolumes } from './belongings.ts';
import { editedIgnoredFiles, keepFiles } from './copied-files.ts';
import { assertRescuable, type DestroyOptions, type DestroyPlan, planDestroy } from './destroy-plan.ts';
import { removeSandboxFiles } from './env-file.ts';
import { runHooks } from './hooks.ts';
import { withSandboxLock } from './lock.ts';
import { claimedId, trashPath, unmark } from './ownership.ts';
import { readRecord, removeRecord, saveRecord } from './records.ts';
import { unregister } from './registry.ts';
import { type Rescued, reclaimFolder, rescueAndSay } from './rescue.ts';
import { engineOf, type Sandbox } from './sandbox.ts';

export interface Destroyed {
  id: string;
  name: string;
  folderKept: boolean;
  rescued?: Rescued;
  /** Where edited ignored files, such as `.env`, were put. */
  keptFiles?: string;
}

/**
 * Removes what the sandbox made, and nothing else. Work is rescued before any data goes, the branch is kept,
 * and the record goes last, so a repeat finishes an interrupted call.
 */
export function destroy(given: Sandbox, options: DestroyOptions = {}): Promise<Destroyed> {
  const { id, name } = given;
  return withSandboxLock(id, options, async () => {
    const current = readRecord(id);
    // While we waited, another command may have destroyed it, or even made a new one of the same name.
    if (current?.createdAt !== given.createdAt) return { id, name, folderKept: existsSync(given.path) };
    const plan = await planDestroy(current, options);
    const { docker, folder } = plan;
    step(options, `Destroying instance: ${name}`);
    if (!current.pending && folder !== 'gone') await runDestroyHooks(current, options);

    const sandbox = saveRecord({ ...current, anonymousVolumes: docker.anonymousVolumes });
    // Nothing is gained by a graceful stop when the data goes too. They go first, so nothing writes during the rescue.
    await removeResources(engineOf(sandbox), 'container', docker.containers, options);
    step(options, '  ✓ Containers stopped');
    const saved = await saveWork(plan, options);

    saveRecord({ ...sandbox, pending: { verb: 'destroy' } });
    await Promise.all([
      removeVolumes(sandbox, docker, options),
      removeResources(engineOf(sandbox), 'network', docker.networks, options),
      removeUnlessInUse(sandbox, 'image', docker.images, options),
    ]);
    step(options, '  ✓ Volumes removed');

    if (folder === 'keep') leaveFolder(sandbox, options);
    else await removeFolder(plan, options);
    await unregister(id);
    removeRecord(id);
    step(options, '  ✓ Registry updated');
    return { id, name, folderKept: folder === 'keep', ...saved };
  });
}

/** A hook that fails stops us, as it may have been the backup. One that can't even be tried doesn't. */
async function runDestroyHooks(sandbox: Sandbox, operation: Operation): Promise<void> {
  try {
    await runHooks(sandbox, 'destroy', operation);
  } catch (error) {
    if (
      !hasCode(
        error,
        'config-invalid',
        'service-not-running',
        'unknown-service',
        'no-compose-file',
        'docker-unreachable',
      )
    )
      throw error;
    notice(operation, `Any further destroy hook was skipped. ${messageOf(error)}`);
  }
}

async function saveWork(
  { sandbox, folder }: DestroyPlan,
  operation: Operation,
): Promise<Pick<Destroyed, 'rescued' | 'keptFiles'>> {
  if (folder === 'keep' || sandbox.origin === 'adopted') return {};
  // A folder deleted by hand leaves its HEAD and index in git. If we deleted it, they are saved already.
  if (folder === 'gone') return sandbox.pending ? {} : { rescued: await rescueAndSay(sandbox, operation) };

  await reclaimFolder(sandbox, sandbox.path, operation);
  const [edited] = await Promise.all([editedIgnoredFiles(sandbox), assertRescuable(sandbox)]);
  const rescued = await rescueAndSay(sandbox, operation);
  if (edited.length === 0) return { rescued };
  const keptFiles = keepFiles(sandbox, edited);
  step(operation, `  ✓ Edited ${edited.join(', ')} kept in ${keptFiles}`);
  return { rescued, keptFiles };
}

async function removeFolder({ sandbox, folder }: DestroyPlan, operation: Operation): Promise<void> {
  const trash = trashPath(sandbox);
  await removeTree(trash);
  if (folder === 'remove') renameSync(sandbox.path, trash);
  await removeTree(trash);
  if (sandbox.origin === 'created') await forgetWorktree(sandbox.commonDir, sandbox.path);
  step(operation, '  ✓ Worktree removed');
}

function leaveFolder(sandbox: Sandbox, options: DestroyOptions): void {
  if (claimedId(sandbox.path) === sandbox.id) removeSandboxFiles(sandbox);
  unmark(sandbox.gitDir);
  step(
    options,
    `  ✓ Folder kept${options.keepWorktree ? '' : ", as 'create' did not make it"}: ${sandbox.path}`,
  );
}
