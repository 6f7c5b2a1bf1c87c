// Which branch a new sandbox gets.
import { checkedOutBranches } from '../../git/checkout.ts';
import {
  branchAmong,
  branchPatterns,
  fetchBranch,
  findBranch,
  isAncestor,
  isValidBranchName,
  listRefs,
  listRemotes,
  remoteBranchOf,
  resolveCommit,
  setRef,
} from '../../git/refs.ts';
import { mainTarget, type Repository } from '../../git/repository.ts';
import { KtrdrError } from '../../system/errors.ts';
import { notice, type Operation } from '../../system/operation.ts';
import { shellWord } from '../../system/text.ts';

export interface BranchChoice {
  name: string;
  /** A new branch's start point, and the commit that it resolves to. Absent for an existing branch. */
  start?: { from: string; commit: string };
}

export interface BranchOptions extends Operation {
  /** The branch to check out or make, or `REMOTE/BRANCH`. Default: an existing one with the sandbox's name, or else its id. */
  branch?: string;
  /** Where a new branch starts. Default: the HEAD of the checkout that you are in. */
  base?: string;
  /** False asks no remote about `branch`. */
  fetch?: boolean;
}

/** A branch by its local name, and the ref that it has now: its own, a remote's, or none. */
export interface NamedBranch {
  name: string;
  ref?: string;
}

/** `name` is the sandbox's as it was typed, and `id` the name of the branch that it gets by default. */
export async function chooseBranch(
  repository: Repository,
  id: string,
  options: BranchOptions & { name: string },
): Promise<BranchChoice> {
  const { branch, base } = options;
  const {
    name,
    ref,
    from = base,
  } = branch === undefined
    ? await branchByDefault(repository, id, options)
    : { ...(await lookUpBranch(repository, branch, options)), from: undefined };
  if (ref) {
    const ignoring = base === undefined ? '' : ', so --base is not used';
    const remote = remoteBranchOf(ref);
    const message = remote ? `Branch ${name} follows ${remote}` : `Resuming the existing branch ${name}`;
    notice(options, { code: 'branch-exists', subject: name, message: message + ignoring });
    return remote
      ? { name, start: { from: ref, commit: (await resolveCommit(repository, ref)) ?? ref } }
      : { name };
  }

  const commit = await resolveCommit(repository, from ?? 'HEAD');
  if (commit) return { name, start: { from: commit, commit } };
  const [message, hint] =
    base === undefined
      ? ['The repository has no commits yet', 'Make a first commit, then repeat the command.']
      : [`--base ${JSON.stringify(base)} is not a commit`, 'Give a branch, a tag or a commit id.'];
  throw new KtrdrError('git-failed', message, { hint });
}

/** It fetches nothing, as nearly every name is a new one. `from` is where a new branch starts. */
async function branchByDefault(
  repository: Repository,
  id: string,
  options: BranchOptions & { name: string },
): Promise<NamedBranch & { from?: string }> {
  const { name } = options;
  const refs = await listRefs(repository, [id, name].flatMap(branchPatterns));
  // Another remote may be a stranger's fork, whose code must not run here because of a name that happens to match.
  const ours = refs.filter((ref) => /^refs\/(heads|remotes\/origin)\//.test(ref));
  const [own, ref] = [branchAmong(refs, id), branchAmong(ours, name)];
  if (own || !ref || options.base !== undefined) return { name: id, ref: own };
  if (!(await checkedOutBranches(repository)).has(name)) return { name, ref };
  const message = `Branch ${name} is checked out elsewhere, so the sandbox gets the new branch ${id}, which starts from it`;
  notice(options, {
    code: 'branch-in-use',
    subject: name,
    message,
    hint: `To go there: ktrdr switch ${name}`,
  });
  return { name: id, from: ref };
}

/** Finds what the user means by `feature` or `origin/feature`. Without a fetch, it would miss what was just pushed. */
export async function lookUpBranch(
  repository: Repository,
  typed: string,
  options: BranchOptions,
): Promise<NamedBranch> {
  if (!(await isValidBranchName(repository, typed))) {
    const hint = "See 'git help check-ref-format'.";
    throw new KtrdrError('git-failed', `${JSON.stringify(typed)} is not a valid branch name`, { hint });
  }
  const known = await findBranch(repository, typed);
  if (known && !remoteBranchOf(known)) return { name: typed, ref: known };
  const remotes = await listRemotes(repository);
  const named = remotes.find((remote) => typed.startsWith(`${remote}/`));
  if (named) return lookUpOnRemote(repository, named, typed.slice(named.length + 1), options);

  const remote = remotes.find((one) => known === `refs/remotes/${one}/${typed}`) ?? remotes[0];
  if (!remote || options.base !== undefined) return { name: typed, ref: known };
  await refresh(repository, remote, typed, options);
  return { name: typed, ref: known ?? (await findBranch(repository, typed)) };
}

/** A local branch of that name stands for the remote's, once it has all of its commits. */
async function lookUpOnRemote(
  repository: Repository,
  remote: string,
  name: string,
  operation: BranchOptions,
): Promise<NamedBranch> {
  const { commonDir } = repository;
  const [theirs, ours] = [`refs/remotes/${remote}/${name}`, `refs/heads/${name}`];
  const isValid = await isValidBranchName(repository, name);
  if (isValid) await refresh(repository, remote, name, operation);
  const refs = isValid ? await listRefs(repository, [theirs, ours]) : [];
  if (!refs.includes(theirs)) {
    const hint = `Check the name with 'git ls-remote --heads ${remote}'. For a new branch, leave out '${remote}/'.`;
    throw new KtrdrError('git-failed', `There is no branch ${remote}/${name}`, { hint });
  }
  if (!refs.includes(ours)) return { name, ref: theirs };
  if (await isAncestor(commonDir, theirs, ours)) return { name, ref: ours };

  const isBehind = await isAncestor(commonDir, ours, theirs);
  if (isBehind && !(await checkedOutBranches(repository)).has(name)) {
    await setRef(commonDir, ours, theirs);
    return { name, ref: ours };
  }
  const state = isBehind ? 'is checked out, and behind' : 'has diverged from';
  throw new KtrdrError('branch-diverged', `Your branch ${name} ${state} ${remote}/${name}`, {
    hint: `To use yours as it is, leave out '${remote}/'. To get theirs beside it: ktrdr sandbox create NAME --base ${remote}/${name}`,
  });
}

async function refresh(
  repository: Repository,
  remote: string,
  name: string,
  options: BranchOptions,
): Promise<void> {
  if (options.fetch === false || (await fetchBranch(mainTarget(repository), remote, name, options))) return;
  const message = `The remote ${remote} didn't answer, so any new commits of ${name} there are missing`;
  const hint = `If ${remote} has a branch of that name, fetch it before you commit: git pull ${shellWord(remote)} ${shellWord(name)}`;
  notice(options, { code: 'remote-unreachable', subject: remote, message, hint });
}
