// A pull request as a local branch. Its code is a stranger's until someone has reviewed it.
import { checkedOutBranches, switchBranch } from '../git/checkout.ts';
import { defaultBranchOf } from '../git/default-branch.ts';
import { pastTips } from '../git/marked-commits.ts';
import { baseRemoteOf, fetchPullRequest, type PullRequestName } from '../git/pull-requests.ts';
import { fetchBranch, followRef, isAncestor, resolveCommit, setRef, upstreamOf } from '../git/refs.ts';
import { mainTarget, type Repository } from '../git/repository.ts';
import { movedSubmodules } from '../git/submodules.ts';
import { withRepository } from '../git/worktrees.ts';
import { KtrdrError } from '../system/errors.ts';
import { notice, type Operation, progress, step } from '../system/operation.ts';
import { slugify } from '../system/text.ts';
import { distrustSandbox } from './distrust.ts';
import { agentProcess } from './record/agent.ts';
import { withSandbox } from './record/lock.ts';
import type { Sandbox } from './record/sandbox.ts';
import { readTrust, saveTrust } from './record/trust.ts';
import { markPullRequest } from './trust/commits.ts';
import { chownForCheckout } from './worktree/foreign-files.ts';

export interface PullRequestBranch {
  branch: string;
  /** Where its checkout must move to. Absent if that is up to date, or there is none. */
  moveTo?: string;
}

/** Fetches the pull request into its branch, `pr-N`. A branch that is checked out is left for `movePullRequest`. */
export async function pullRequestBranch(
  repository: Repository,
  name: PullRequestName,
  operation: Operation,
): Promise<PullRequestBranch> {
  const { commonDir } = repository;
  const remote = await baseRemoteOf(repository, name);
  const branch = `${remote.isDefault ? '' : `${slugify(remote.name)}-`}pr-${name.number}`;
  progress(operation, `Fetching pull request ${name.number} from ${remote.name}...`);
  const { ref, commit } = await fetchPullRequest(mainTarget(repository), remote.name, name.number, operation);
  // The commits that it starts from are not its own, and may be newer than our copy of the default branch.
  const base = await defaultBranchOf(commonDir);
  if (base) await fetchBranch(mainTarget(repository), remote.name, base.name, { signal: operation.signal });
  await markPullRequest(repository, commit, remote.name);

  return withRepository(commonDir, operation, async () => {
    const heads = `refs/ktrdr/pull/${branch}/`;
    await setRef(commonDir, `${heads}head`, commit);
    const current = await resolveCommit(repository, `refs/heads/${branch}`);
    const isDue = !current || (await isOutdated(commonDir, branch, { current, commit, heads }, operation));
    if (!(await upstreamOf(repository, branch))) await followRef(repository, branch, remote.name, ref);
    if (!isDue) return { branch };
    if ((await checkedOutBranches(repository)).has(branch)) return { branch, moveTo: commit };
    await setRef(commonDir, `refs/heads/${branch}`, commit);
    return { branch };
  });
}

/** Whether the branch should move to `commit`. Throws if that would drop commits that were never the pull request's. */
async function isOutdated(
  gitDir: string,
  branch: string,
  { current, commit, heads }: Record<'current' | 'commit' | 'heads', string>,
  operation: Operation,
): Promise<boolean> {
  if (await isAncestor(gitDir, current, commit)) return current !== commit;
  const start = await nearestAncestor(gitDir, await pastTips(gitDir, heads), current);
  if (start === commit) return false;
  if (start === current) {
    const message = `The pull request was force-pushed. Its earlier head was ${current.slice(0, 12)}`;
    notice(operation, { code: 'pull-request-rewritten', subject: branch, message });
    return true;
  }
  const rebase = start ? `git rebase --onto ${heads}head ${start.slice(0, 12)}` : 'git pull --rebase';
  const ways = [
    `Go there as it is: ktrdr switch ${branch}`,
    `Then put your commits on top: ${rebase}`,
    `Or drop them: git reset --keep ${heads}head`,
  ];
  const message = `Branch ${branch} has commits of yours, and the pull request has changed too`;
  throw new KtrdrError('branch-diverged', message, { hint: ways.join('\n') });
}

async function nearestAncestor(
  gitDir: string,
  commits: readonly string[],
  tip: string,
): Promise<string | undefined> {
  let nearest: string | undefined;
  for (const commit of commits)
    if ((await isAncestor(gitDir, commit, tip)) && (!nearest || (await isAncestor(gitDir, nearest, commit))))
      nearest = commit;
  return nearest;
}

/** Moves a sandbox to a pull request's new commits. It becomes untrusted first, even if the earlier ones were reviewed. */
export async function movePullRequest(
  given: Sandbox,
  { branch, moveTo }: Required<PullRequestBranch>,
  operation: Operation,
): Promise<Sandbox> {
  const asItIs = `To go there as it is: ktrdr switch ${given.name}`;
  if (agentProcess(given.id)) {
    const message = `The pull request has new commits, but an agent is running in ${given.name}`;
    throw new KtrdrError('agent-running', message, {
      hint: `Wait for it, then repeat the command. ${asItIs}`,
    });
  }
  return withSandbox(await distrustSandbox(given, operation), operation, async (sandbox) => {
    await chownForCheckout(sandbox, operation);
    const submodules = await movedSubmodules(sandbox.gitDir, 'HEAD', moveTo);
    await switchBranch(sandbox, branch, moveTo, { keepIgnored: true }).catch((cause: unknown) => {
      if (!(cause instanceof KtrdrError)) throw cause;
      const message = `Sandbox ${sandbox.name} was not moved to the pull request's new commits. ${cause.message}`;
      throw new KtrdrError(cause.code, message, {
        hint: `Fix that, then repeat the command. ${asItIs}`,
        cause,
      });
    });
    // The next start must rebuild its images, whichever command makes it.
    saveTrust(sandbox.id, { ...readTrust(sandbox.id), outdated: true });
    step(operation, `Updated ${branch} to ${moveTo.slice(0, 12)}`);
    if (submodules.length > 0)
      notice(operation, {
        code: 'submodules-skipped',
        subject: sandbox.name,
        message: `The submodule ${submodules.join(', ')} was not updated, as git would obey any config that a service left in it`,
        hint: `For a new checkout: ktrdr sandbox destroy ${sandbox.name}, and then repeat the command.`,
      });
    return sandbox;
  });
}
