// The git side of `create`: where a new sandbox goes, and its worktree.
import { lstatSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { withoutFilters } from '../../git/git.ts';
import { excludeFromGit } from '../../git/repository.ts';
import { initReviewedSubmodules, initSubmodules } from '../../git/submodules.ts';
import {
  addWorktree,
  checkOut,
  forgetWorktree,
  shareEncryptionKeys,
  withRepository,
  worktreeAt,
} from '../../git/worktrees.ts';
import { KtrdrError } from '../../system/errors.ts';
import { unlessMissing } from '../../system/files.ts';
import { allEnded, notice, type Operation, progress } from '../../system/operation.ts';
import { shellWord } from '../../system/text.ts';
import { bringFiles, mainCheckoutOf } from '../files/bring.ts';
import { neededFiles } from '../files/needed.ts';
import { unregister } from '../record/registry.ts';
import { blankSandbox, ENV_FILE, hasFolder, type Sandbox } from '../record/sandbox.ts';
import { keepTrustedCopy } from '../record/settings.ts';
import { readRecord, saveRecord } from '../record/store.ts';
import { isUntrusted } from '../record/trust.ts';
import type { BranchChoice } from './branch.ts';
import { folderName, type Project, sandboxName } from './identity.ts';
import { markAsCreated } from './ownership.ts';
import { saveWork } from './remove.ts';

/** These steps can't be resumed halfway. After a kill they are undone and repeated. */
export async function makeCheckout(
  blank: Sandbox,
  branch: BranchChoice,
  project: Project,
  operation: Operation,
): Promise<Sandbox> {
  const { commonDir, gitDir, path } = project.repository;
  progress(operation, `Creating worktree at ${blank.path}...`);
  await withRepository(commonDir, operation, () => keepOutOfGit(commonDir));
  // A bare repository has no main checkout, so the files come from the worktree that the user is in.
  const main = mainCheckoutOf(blank) ?? (path ? { gitDir, path } : undefined);
  const [sandbox, needed] = await allEnded([
    checkOutBranch(blank, branch, project, operation),
    main && neededFiles(main, project.settings, operation),
  ]);
  return bringFiles(sandbox, operation, { main, needed });
}

async function checkOutBranch(
  blank: Sandbox,
  branch: BranchChoice,
  project: Project,
  operation: Operation,
): Promise<Sandbox> {
  const { commonDir, mainPath } = project.repository;
  const wanted = { path: blank.path, branch: branch.name, from: branch.start?.from };
  const sandbox = saveRecord({ ...blank, ...(await addWorktree(commonDir, wanted, operation)) });
  markAsCreated(sandbox);
  if (!mainPath) keepTrustedCopy(sandbox.id, project.settingsText);
  shareEncryptionKeys(sandbox, commonDir);
  if (isUntrusted(sandbox.id)) await checkOutUntrusted(sandbox, operation);
  else {
    await checkOut(sandbox, operation);
    await initSubmodules(sandbox, commonDir, operation);
  }
  return sandbox;
}

async function checkOutUntrusted(sandbox: Sandbox, operation: Operation): Promise<void> {
  // A filter runs in the folder, and so may run the files that it is checking out.
  await checkOut(sandbox, operation, await withoutFilters(sandbox));
  const urls = await initReviewedSubmodules(sandbox, sandbox.commonDir, operation);
  if (urls.length === 0) return;
  notice(operation, {
    code: 'submodules-skipped',
    subject: sandbox.name,
    message: `Submodules are left out, as the sandbox is untrusted and your main checkout doesn't have ${urls.join(', ')}`,
    hint: `If its code may read that, run this before its stack starts: git -C ${shellWord(sandbox.path)} submodule update --init --recursive`,
  });
}

export function keepOutOfGit(commonDir: string): void {
  excludeFromGit(commonDir, [`/${ENV_FILE}`, '/.env', '*.ktrdr-tmp']);
}

/** A blank sandbox beside the main checkout. Throws when the name that the user typed, or its path, is taken. */
export function newSandboxLocation(project: Project, id: string, typed: string): Sandbox {
  const { commonDir, mainPath } = project.repository;
  const name = sandboxName(typed);
  const path = join(dirname(mainPath ?? commonDir), folderName(project, { id, name }));
  const earlier = readRecord(id);
  if (earlier && hasFolder(earlier)) throw folderExists(earlier.path, earlierHint(earlier, typed));
  const hint =
    "Choose another name, or move that folder away. If it is a checkout, 'ktrdr sandbox init' in it adopts it.";
  if (unlessMissing(() => lstatSync(path))) throw folderExists(path, hint);
  const repository = { path, gitDir: join(commonDir, 'worktrees', basename(path)), commonDir, mainPath };
  return blankSandbox({ ...repository, id, name, project: project.name, origin: 'created' });
}

/** Takes over from a sandbox of this name that was deleted by hand, whose git entry and Docker data remain. */
export async function takeOver(blank: Sandbox, operation: Operation): Promise<Sandbox> {
  if (worktreeAt(blank.commonDir, blank.path)) {
    await saveWork(blank, operation);
    await forgetWorktree(blank.commonDir, blank.path);
  }
  const deleted = readRecord(blank.id);
  if (deleted) await unregister(blank.id);
  if (!deleted?.engine) return blank;
  const message = 'A deleted sandbox of this name may have left data, which this one takes over';
  notice(operation, {
    code: 'data-taken-over',
    subject: blank.name,
    message,
    hint: "To start empty, run 'ktrdr sandbox down -v' in it.",
  });
  const { engine, remoteHost, anonymousVolumes, subnets } = deleted;
  return { ...blank, engine, remoteHost, anonymousVolumes, subnets };
}

function earlierHint({ name }: Sandbox, typed: string): string {
  const shortened = name === typed ? '' : ` ${JSON.stringify(typed)} comes to the same name.`;
  return `It is sandbox ${name}.${shortened} Go there with 'ktrdr switch ${name}', choose another name, or run 'ktrdr sandbox destroy ${name}'.`;
}

function folderExists(path: string, hint: string): KtrdrError {
  return new KtrdrError('folder-exists', `Directory already exists: ${path}`, { hint });
}
