// The git side of `create`: where a new sandbox goes, its branch, and its worktree.

import { lstatSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { withoutFilters } from '../../git/git.ts';
import { fetchBranch, findBranch, isValidBranchName, remoteBranchOf, resolveCommit } from '../../git/refs.ts';
import { excludeFromGit, type Repository } from '../../git/repository.ts';
import {
  addWorktree,
  checkOut,
  forgetWorktree,
  initSubmodules,
  shareEncryptionKeys,
  withRepository,
  worktreeAt,
} from '../../git/worktrees.ts';
import { KtrdrError } from '../../system/errors.ts';
import { unlessMissing } from '../../system/files.ts';
import { notice, type Operation, progress } from '../../system/operation.ts';
import { bringFiles } from '../files/bring.ts';
import { unregister } from '../record/registry.ts';
import { blankSandbox, ENV_FILE, hasFolder, type Sandbox } from '../record/sandbox.ts';
import { keepTrustedCopy } from '../record/settings.ts';
import { readRecord, saveRecord } from '../record/store.ts';
import { isUntrusted } from '../record/trust.ts';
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
  const { commonDir, mainPath, gitDir, path } = project.repository;
  progress(operation, `Creating worktree at ${blank.path}...`);
  const wanted = { path: blank.path, branch: branch.name, from: branch.start?.from };
  const sandbox = saveRecord({ ...blank, ...(await addWorktree(commonDir, wanted, operation)) });
  markAsCreated(sandbox);
  if (!mainPath) keepTrustedCopy(sandbox.id, project.settingsText);
  await withRepository(commonDir, operation, () => keepOutOfGit(commonDir));
  shareEncryptionKeys(sandbox, commonDir);
  // A filter runs in the folder, and so may run the files that it is checking out.
  await checkOut(sandbox, operation, isUntrusted(sandbox.id) ? await withoutFilters(sandbox) : {});
  await initSubmodules(sandbox, commonDir, operation);

  // A bare repository has no main checkout, so the files come from the worktree that the user is in.
  return bringFiles(sandbox, operation, !mainPath && path ? { gitDir, path } : undefined);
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
  return `It is sandbox ${name}.${shortened} Start it with 'ktrdr sandbox up --sandbox ${name}', choose another name, or run 'ktrdr sandbox destroy ${name}'.`;
}

function folderExists(path: string, hint: string): KtrdrError {
  return new KtrdrError('folder-exists', `Directory already exists: ${path}`, { hint });
}

export interface BranchChoice {
  name: string;
  /** A new branch's start point, and the commit that it resolves to. Absent for an existing branch. */
  start?: { from: string; commit: string };
}

export interface BranchOptions extends Operation {
  /** The branch to check out or make. Default: the sandbox's id. */
  branch?: string;
  /** Where a new branch starts. Default: the HEAD of the checkout that you are in. */
  base?: string;
}

export async function chooseBranch(
  repository: Repository,
  id: string,
  options: BranchOptions,
): Promise<BranchChoice> {
  const { branch: name = id, base } = options;
  if (!(await isValidBranchName(repository, name))) {
    const hint = "See 'git help check-ref-format'.";
    throw new KtrdrError('git-failed', `${JSON.stringify(name)} is not a valid branch name`, { hint });
  }

  let existing = await findBranch(repository, name);
  // Without a fetch, git would create a second branch with the name of one that a colleague has just pushed.
  if (!existing && options.branch !== undefined && base === undefined) {
    await fetchBranch(repository, name, options);
    existing = await findBranch(repository, name);
  }
  if (existing) {
    const ignoring = base === undefined ? '' : ', so --base is not used';
    const remote = remoteBranchOf(existing);
    notice(options, {
      code: 'branch-exists',
      subject: name,
      message: remote
        ? `Branch ${name} follows ${remote}${ignoring}`
        : `Resuming the existing branch ${name}${ignoring}`,
    });
    if (!remote) return { name };
    const commit = (await resolveCommit(repository, existing)) ?? existing;
    return { name, start: { from: existing, commit } };
  }

  const commit = await resolveCommit(repository, base ?? 'HEAD');
  if (commit) return { name, start: { from: commit, commit } };
  const [message, hint] =
    base === undefined
      ? ['The repository has no commits yet', 'Make a first commit, then repeat the command.']
      : [`--base ${JSON.stringify(base)} is not a commit`, 'Give a branch, a tag or a commit id.'];
  throw new KtrdrError('git-failed', message, { hint });
}
