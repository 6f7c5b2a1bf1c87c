// What is on a run's branch now, which a person may have added to or rewritten since.
import { type Commit, listCommits } from '../../git/commits.ts';
import { diffFiles } from '../../git/diff.ts';
import { commitsBetween } from '../../git/marked-commits.ts';
import { howMerged } from '../../git/merged.ts';
import { isAncestor, mergeBase, resolveCommit } from '../../git/refs.ts';
import { KtrdrError } from '../../system/errors.ts';
import { shortCommit } from '../record/format.ts';
import type { BranchChanges } from '../record/report.ts';
import { addWarning, committedAttempts, type Run } from '../record/run.ts';
import { allRuns } from '../record/store.ts';

export async function branchChanges(run: Run): Promise<BranchChanges> {
  const tip = await tipOf(run);
  const files = await diffFiles({ gitDir: run.sandbox.commonDir }, run.base, tip);
  return { files, others: await commitsOfOthers(run, tip) };
}

/** The branch, with a person's own commits, unless it has lost the run's work or a later run has taken it over. */
export async function tipOf(run: Run): Promise<string> {
  const { commonDir } = run.sandbox;
  const last = committedAttempts(run).at(-1)?.commit ?? run.base;
  const tip = await resolveCommit({ gitDir: commonDir }, `refs/heads/${run.branch}`);
  return tip && isLatestOnBranch(run) && (await isAncestor(commonDir, last, tip)) ? tip : last;
}

function isLatestOnBranch({ id, sandbox, branch }: Run): boolean {
  return (
    allRuns().find((run) => run.sandbox.commonDir === sandbox.commonDir && run.branch === branch)?.id === id
  );
}

/** Whether the branch still has the run's work, and the main checkout doesn't. */
export async function mayBeReopened(run: Run): Promise<boolean> {
  if (committedAttempts(run).length === 0 || !isLatestOnBranch(run)) return false;
  return (await unmergedTip(run, 'HEAD')) !== undefined;
}

/** The commit of the run's branch, unless `head` has its work, squashed or not. */
export async function unmergedTip({ sandbox, branch }: Run, head: string): Promise<string | undefined> {
  const tip = await resolveCommit({ gitDir: sandbox.commonDir }, `refs/heads/${branch}`);
  if (!tip || (await isAncestor(sandbox.commonDir, tip, head))) return undefined;
  return (await howMerged(sandbox.commonDir, branch, head)) ? undefined : tip;
}

export async function requireTip({ id, sandbox, branch }: Run): Promise<string> {
  const tip = await resolveCommit({ gitDir: sandbox.commonDir }, `refs/heads/${branch}`);
  if (tip) return tip;
  throw new KtrdrError('branch-changed', `The branch of run ${id}, ${branch}, no longer exists`, {
    hint: 'If it was merged, start a new run. If it was renamed, give it that name again.',
  });
}

/** The commits up to `tip` that the run didn't make, and so are a person's. */
export async function commitsOfOthers(run: Run, tip: string): Promise<Commit[]> {
  const { commonDir } = run.sandbox;
  const commits = await listCommits(commonDir, tip, `^${run.base}`);
  const parents = new Map(commits.map(({ id, parents }) => [id, parents[0]]));
  const own = new Set<string>();
  for (const { base, commit } of committedAttempts(run)) {
    // Most tasks are one commit, and need no call to git.
    const made = parents.get(commit) === base ? [commit] : await commitsBetween(commonDir, base, commit);
    for (const id of made) own.add(id);
  }
  return commits.filter(({ id }) => !own.has(id));
}

/** Updates a run's record for a branch that was rebased, amended or squashed, by a person or by `finish`. */
export async function followRewrites(run: Run, tip: string): Promise<void> {
  const { commonDir } = run.sandbox;
  const { base: oldBase } = run;
  for (const { task, attempt, base, commit } of committedAttempts(run)) {
    attempt.base = base;
    if (await isAncestor(commonDir, commit, tip)) continue;
    const originals = await listCommits(commonDir, '--ignore-missing', commit, `^${base}`);
    const candidates = await listCommits(commonDir, '--ignore-missing', tip, `^${commit}`);
    const copies = candidates.filter((candidate) =>
      originals.some((original) => isCopy(candidate, original)),
    );
    const [newBase, newCommit] = [copies[0]?.parents[0], copies.at(-1)?.id];
    if (newBase && newCommit) {
      Object.assign(attempt, { base: newBase, commit: newCommit, original: attempt.original ?? commit });
      if (base === oldBase) run.base = newBase;
    } else {
      addWarning(
        task,
        `Its commit ${shortCommit(commit)} has left the branch: it was squashed, reworded, merged or dropped`,
      );
      Object.assign(attempt, { commit: undefined, original: attempt.original ?? commit });
    }
  }
  run.base = (await laterForkPoint(run, tip)) ?? run.base;
}

/** A rebase, an amend and a cherry-pick all keep these. */
function isCopy(a: Commit, b: Commit): boolean {
  return a.subject === b.subject && a.author.email === b.author.email && a.author.date === b.author.date;
}

/** Where the branch now leaves the one that it started from, if it has taken in more of that, and isn't merged. */
async function laterForkPoint(run: Run, tip: string): Promise<string | undefined> {
  const { commonDir } = run.sandbox;
  const fork = run.baseName && (await mergeBase({ gitDir: commonDir }, run.baseName, tip));
  if (!fork || fork === tip || !(await isAncestor(commonDir, run.base, fork))) return undefined;
  const [first] = committedAttempts(run);
  return first && (await isAncestor(commonDir, first.commit, fork)) ? undefined : fork;
}
