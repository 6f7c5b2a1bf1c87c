// `git rebase` needs a work tree, where an agent's files choose the merge drivers and filters that run.
import { KtrdrError } from '../system/errors.ts';
import { commitTree, listCommits, signsCommits, treeOf } from './commits.ts';
import { mergeTrees } from './merge.ts';
import { isAncestor } from './refs.ts';

/** Copies the commits that `tip` adds to `onto` on top of that, and returns the last. No ref moves. */
export async function rebaseCommits(
  gitDir: string,
  tip: string,
  onto: string,
  hint: string,
): Promise<string> {
  if (await isAncestor(gitDir, onto, tip)) return tip;
  const sign = await signsCommits(gitDir);
  let head = onto;
  // As git does, this leaves out the commits whose change `onto` has already.
  for (const commit of await listCommits(gitDir, '--right-only', '--cherry-pick', `${onto}...${tip}`)) {
    const [parent, ...others] = commit.parents;
    // Dropping a merge would lose whatever was changed in it.
    if (!parent || others.length > 0) {
      const message = `"${commit.subject}" is ${parent ? 'a merge' : 'a first commit'}, so the branch was not rebased`;
      throw new KtrdrError('rebase-conflict', message, { hint });
    }
    const { tree, conflicts } = await mergeTrees(gitDir, { base: parent, ours: head, theirs: commit.id });
    if (conflicts.length > 0) {
      const message = [
        `"${commit.subject}" conflicts in these files, so the branch was not rebased:`,
        ...conflicts,
      ];
      throw new KtrdrError('rebase-conflict', message.join('\n  '), { hint });
    }
    if (tree !== (await treeOf(gitDir, head)))
      head = await commitTree(gitDir, { ...commit, tree, parent: head, sign });
  }
  return head;
}
