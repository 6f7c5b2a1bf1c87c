// Commits that no one has reviewed, such as an agent's or a pull request's. Merging them counts as the review.

import {
  anyMarked,
  commitsBetween,
  commitsOnlyIn,
  markCommits,
  ownCommits,
  pastTips,
} from '../../git/marked-commits.ts';
import { resolveCommit } from '../../git/refs.ts';
import type { Repository } from '../../git/repository.ts';
import type { Sandbox } from '../record/sandbox.ts';
import { readTrust } from '../record/trust.ts';

type Project = Pick<Repository, 'commonDir'>;

/** Earlier releases marked nothing, but every commit that they imported went through one of these refs. */
const IMPORT_REFS = 'refs/ktrdr/agent/';

/** Marks the commits that `tip` adds to `base`, by default the main checkout's HEAD. `original` is the tip before a rebase. */
export async function markUntrustedCommits(
  { commonDir }: Project,
  tip: string,
  base = 'HEAD',
  original?: string,
): Promise<void> {
  await markCommits(commonDir, await commitsBetween(commonDir, base, tip), original);
}

/** Marks a pull request's own commits. Marking those of its base branch would distrust every other branch from there. */
export async function markPullRequest({ commonDir }: Project, tip: string, remote: string): Promise<void> {
  await markCommits(commonDir, await commitsOnlyIn(commonDir, tip, remote));
}

/** Marks all that was committed in an untrusted sandbox. A person may have committed an agent's files unread. */
export async function markWorkUntrusted(sandbox: Sandbox, rescueRef?: string): Promise<void> {
  const { trusted, commit } = readTrust(sandbox.id);
  if (trusted) return;
  const base = commit ?? (await resolveCommit({ gitDir: sandbox.commonDir }, 'HEAD')) ?? 'HEAD';
  for (const tip of ['HEAD', ...(rescueRef ? [rescueRef] : [])])
    await markCommits(sandbox.commonDir, await ownCommits(sandbox.gitDir, base, tip), commit);
}

/** Whether `tip` has a marked commit, or a copy of one, that the main checkout's HEAD doesn't contain. */
export async function hasUntrustedCommits({ commonDir }: Project, tip: string): Promise<boolean> {
  const unmerged = await commitsBetween(commonDir, 'HEAD', tip);
  if (unmerged.length === 0) return false;
  if (await anyMarked(commonDir, unmerged)) return true;
  const imported = new Set(await pastTips(commonDir, IMPORT_REFS));
  return unmerged.some((commit) => imported.has(commit));
}
