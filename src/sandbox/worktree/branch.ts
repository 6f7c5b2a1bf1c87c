import {
  findBranch,
  isValidBranchName,
  remoteBranchOf,
  resolveCommit,
  tryFetchBranch,
} from '../../git/refs.ts';
import type { Repository } from '../../git/repository.ts';
import { KtrdrError } from '../../system/errors.ts';
import { notice, type Operation } from '../../system/operation.ts';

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
  const [valid, known, commit] = await Promise.all([
    isValidBranchName(repository, name),
    findBranch(repository, name),
    resolveCommit(repository, base ?? 'HEAD'),
  ]);
  if (!valid)
    throw gitRefuses(
      `${JSON.stringify(name)} is not a valid branch name`,
      "See 'git help check-ref-format'.",
    );

  let existing = known;
  // Without a fetch, git would create a second branch with the name of one that a colleague has just pushed.
  if (!existing && options.branch !== undefined && base === undefined) {
    await tryFetchBranch(repository, name, options.signal);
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
    return {
      name,
      start: { from: existing, commit: (await resolveCommit(repository, existing)) ?? existing },
    };
  }

  if (commit) return { name, start: { from: commit, commit } };
  if (base !== undefined)
    throw gitRefuses(
      `--base ${JSON.stringify(base)} is not a commit`,
      'Give a branch, a tag or a commit id.',
    );
  throw gitRefuses('The repository has no commits yet', 'Make a first commit, then repeat the command.');
}

function gitRefuses(message: string, hint: string): KtrdrError {
  return new KtrdrError('git-failed', message, { hint });
}
