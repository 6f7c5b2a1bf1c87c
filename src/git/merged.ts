// Whether all of a branch's work has reached another branch. Where git can't tell, the answer is no.
import { createHash } from 'node:crypto';
import { lines } from '../system/text.ts';
import { type GitTarget, git, tryGit } from './git.ts';
import { isPullRequestRef } from './pull-requests.ts';
import { isAncestor, mergeBase, upstreamOf } from './refs.ts';

export type MergeKind = 'merged' | 'rebased' | 'squashed';

/** The reflog messages of commands that make a new commit, our own imports included. */
const MAKES_COMMIT = /^(commit(?! \(merge)|cherry-pick|revert|am|ktrdr)\b/;
const MOVES_AWAY = /^(reset|branch):/;

/** How `branch` reached `target`, a ref. Undefined for a branch with no work of its own, or with any that is newer. */
export async function howMerged(
  gitDir: string,
  branch: string,
  target: string,
): Promise<MergeKind | undefined> {
  const repository = { gitDir };
  const tip = `refs/heads/${branch}`;
  if (await isAncestor(gitDir, tip, target))
    return (await hasOwnWork(repository, branch, target)) ? 'merged' : undefined;
  const base = await mergeBase(repository, tip, target);
  if (!base || !(await endsInChange(repository, base, tip))) return undefined;
  if (!(await wasWorkedOn(repository, branch)) && !(await isPublished(repository, branch))) return undefined;
  if (await hasSquashCommit(repository, base, tip, target)) return 'squashed';
  return (await isRebased(repository, base, tip, target)) ? 'rebased' : undefined;
}

/** A new branch is contained in its base too, so only its history tells it from one that was merged. */
async function hasOwnWork(repository: GitTarget, branch: string, target: string): Promise<boolean> {
  if (await wasWorkedOn(repository, branch)) return true;
  if (isPullRequestRef((await upstreamOf(repository, branch)) ?? '')) return true;
  if (!(await isPublished(repository, branch))) return false;
  // An empty branch may be pushed too, and then it points at one of the target's own commits.
  const tip = await git(repository, ['rev-parse', `refs/heads/${branch}`]);
  const later = await git(repository, ['rev-list', '--first-parent', '--parents', `${tip}..${target}`, '--']);
  return later !== '' && lines(later).at(-1)?.split(' ')[1] !== tip;
}

/** Whether a commit was made on the branch here, and not given up by a reset. */
async function wasWorkedOn(repository: GitTarget, branch: string): Promise<boolean> {
  const args = [
    'log',
    '--walk-reflogs',
    '--no-show-signature',
    '--format=%H %gs',
    `refs/heads/${branch}`,
    '--',
  ];
  const entries = lines((await tryGit(repository, args)).stdout).map((line) => ({
    commit: line.slice(0, line.indexOf(' ')),
    action: line.slice(line.indexOf(' ') + 1),
  }));
  const lastMove = entries.findIndex(({ action }) => MOVES_AWAY.test(action));
  return entries.some(
    ({ commit, action }, index) =>
      MAKES_COMMIT.test(action) && (lastMove < 0 || index < lastMove || commit === entries[0]?.commit),
  );
}

/** Whether it follows a remote branch of its own, or a pull request. Its commits may then have been made elsewhere. */
async function isPublished(repository: GitTarget, branch: string): Promise<boolean> {
  const ref = (await upstreamOf(repository, branch)) ?? '';
  return isPullRequestRef(ref) || ref === `refs/heads/${branch}`;
}

/** False if the last commits are empty or undo each other. No diff would show that they came after a merge. */
async function endsInChange(repository: GitTarget, base: string, tip: string): Promise<boolean> {
  const listed = await git(repository, ['rev-list', '--topo-order', '--format=%T', `${base}..${tip}`, '--']);
  const [last, ...earlier] = lines(listed).filter((line) => !line.startsWith('commit '));
  return ![...earlier, await git(repository, ['rev-parse', `${base}^{tree}`])].includes(last ?? '');
}

/** Whether one commit of `target` makes exactly the changes of the whole branch. */
async function hasSquashCommit(
  repository: GitTarget,
  base: string,
  tip: string,
  target: string,
): Promise<boolean> {
  const files = await git(repository, ['diff-tree', '-r', '--name-only', base, tip]);
  const commits = await git(repository, ['rev-list', '--no-merges', `${base}..${target}`, '--']);
  const input = `${commits}\n`;
  const listing = await git(repository, ['diff-tree', '--stdin', '-r', '--name-only', '--format=%x00%H'], {
    input,
  });
  const candidates = listing
    .split('\0')
    .map(lines)
    .flatMap(([commit, ...changed]) => (commit && changed.join('\n') === files ? commit : []));
  const wanted = candidates.length > 0 && (await changeDigest(repository, [base, tip]));
  for (const commit of candidates) if ((await changeDigest(repository, [commit])) === wanted) return true;
  return false;
}

/** Whether `target` has a copy of each commit. */
async function isRebased(repository: GitTarget, base: string, tip: string, target: string): Promise<boolean> {
  const range = ['--cherry-mark', '--left-right', `${target}...${tip}`, '--'];
  const marked = lines(await git(repository, ['rev-list', ...range]));
  if (marked.some((line) => line.startsWith('>'))) return false;
  // git's comparison ignores white space, which an amended commit may have changed.
  const own = lines(await git(repository, ['rev-list', `${base}..${tip}`, '--']));
  const copies = marked.flatMap((line) =>
    line.startsWith('=') && !own.includes(line.slice(1)) ? line.slice(1) : [],
  );
  const digests = new Set<string>();
  for (const commit of copies) digests.add(await changeDigest(repository, [commit]));
  for (const commit of own) if (!digests.has(await changeDigest(repository, [commit]))) return false;
  return true;
}

/**
 * Identifies a change, wherever in its files it applies. Unlike `git patch-id` it counts white space. It has one
 * line of context, since that is all that a merge without conflicts leaves the same.
 */
async function changeDigest(repository: GitTarget, commits: string[]): Promise<string> {
  const hash = createHash('sha256');
  const onLine = (line: string) => {
    if (!line.startsWith('index ')) hash.update(line.startsWith('@@') ? '@@\n' : `${line}\n`);
  };
  await git(repository, ['diff-tree', '--no-commit-id', '--patch', '--binary', '--unified=1', ...commits], {
    onLine,
  });
  return hash.digest('hex');
}
