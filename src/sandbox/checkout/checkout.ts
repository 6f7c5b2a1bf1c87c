// The git side of `create`: a new sandbox's folder and all the files in it, and taking that back.
import { initSubmodules } from '../../git/submodules.ts';
import { addWorktree, checkOut, dropNewBranch, withRepository } from '../../git/worktrees.ts';
import { type Operation, progress } from '../../system/operation.ts';
import { belongingsOf } from '../belongings.ts';
import type { Sandbox } from '../sandbox.ts';
import { keepTrustedCopy } from '../settings.ts';
import { keepOutOfGit } from '../stack/stack.ts';
import { hasFolder } from '../state/catalog.ts';
import { markAsCreated, ownsFolder } from '../state/ownership.ts';
import { removeRecord, saveRecord } from '../state/records.ts';
import { unregister } from '../state/registry.ts';
import type { BranchChoice } from './branch.ts';
import { copyIgnoredFiles } from './copied-files.ts';
import type { Project } from './identity.ts';
import { removeFolder } from './remove-folder.ts';
import { saveWork } from './rescue.ts';

/** These steps can't be picked up halfway. After a kill they are undone, and made again. */
export async function makeCheckout(
  blank: Sandbox,
  branch: BranchChoice,
  project: Project,
  operation: Operation,
): Promise<Sandbox> {
  const { commonDir, mainPath, gitDir, path } = project.repository;
  progress(operation, `Creating worktree at ${blank.path}...`);
  const wanted = { path: blank.path, branch: branch.name, from: branch.start?.from };
  const sandbox = saveRecord({ ...blank, ...(await addWorktree(commonDir, wanted, operation)) });
  markAsCreated(sandbox);
  if (!mainPath) keepTrustedCopy(sandbox.id, project.settingsText);
  await withRepository(commonDir, operation, () => keepOutOfGit(commonDir));
  await checkOut(sandbox, operation);
  await initSubmodules(sandbox, commonDir, operation);

  const source = mainPath ? { gitDir: commonDir, path: mainPath } : path && { gitDir, path };
  const copied = source ? await copyIgnoredFiles(source, sandbox, project.settings.copy, operation) : {};
  return { ...sandbox, copied };
}

/** Takes back an unfinished `create`. It can be repeated, and no signal stops it. */
export async function undoCreate(
  sandbox: Sandbox,
  { mayHoldWork, onEvent }: Operation & { mayHoldWork: boolean },
): Promise<void> {
  const { id, commonDir, pending } = sandbox;
  const owned = ownsFolder(sandbox);
  if (mayHoldWork && (owned || !hasFolder(sandbox))) await saveWork(sandbox, { onEvent });
  await removeFolder(sandbox, owned);
  const branch = pending?.verb === 'create' && pending.newBranch;
  if (branch) await dropNewBranch(commonDir, branch.name, branch.commit);
  await unregister(id);

  // What Docker has under this id may be a hook's, or a deleted sandbox's data. `prune` must still find it.
  const inDocker = sandbox.engine ?? Object.values(await belongingsOf(sandbox, {})).flat().length > 0;
  if (inDocker) saveRecord({ ...sandbox, pending: undefined, slot: 0 });
  else removeRecord(id);
}
