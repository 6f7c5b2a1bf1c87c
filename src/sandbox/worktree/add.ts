// The git side of `create`: a new sandbox's worktree and the files in it.

import { excludeFromGit } from '../../git/repository.ts';
import { addWorktree, checkOut, initSubmodules, withRepository } from '../../git/worktrees.ts';
import { type Operation, progress } from '../../system/operation.ts';
import { copyIgnoredFiles } from '../files/copied.ts';
import type { Sandbox } from '../record/sandbox.ts';
import { ENV_FILE } from '../record/sandbox.ts';
import { keepTrustedCopy } from '../record/settings.ts';
import { saveRecord } from '../record/store.ts';
import type { BranchChoice } from './branch.ts';
import type { Project } from './identity.ts';
import { markAsCreated } from './ownership.ts';

/** These steps can't be resumed halfway. After a kill they are undone and repeated. */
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

export function keepOutOfGit(commonDir: string): void {
  excludeFromGit(commonDir, [`/${ENV_FILE}`, '/.env', '*.ktrdr-tmp']);
}
