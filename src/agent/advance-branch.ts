import { addedGitlinks, fastForward, type Head, isAncestor } from '../git/fast-forward.ts';
import type { Sandbox } from '../sandbox/record/sandbox.ts';
import type { ErrorCode } from '../system/error-codes.ts';
import { KtrdrError } from '../system/errors.ts';
import { agentRef } from './collect-commits.ts';

/** Moves the sandbox's branch from `base` to the agent's collected `tip`, or says why that isn't safe. */
export async function advanceBranch(sandbox: Sandbox, base: Head, tip: string): Promise<void> {
  const { gitDir } = sandbox;
  const ref = agentRef(sandbox);
  const held = (code: ErrorCode, reason: string, advice: string) =>
    new KtrdrError(code, `The agent's commits stay in ${ref}, because ${reason}`, {
      hint: `Its changes are in the folder. ${advice}`,
    });

  const [descends, [nested]] = await Promise.all([
    isAncestor(gitDir, base.commit, tip),
    addedGitlinks(gitDir, base.commit, tip),
  ]);
  if (nested) {
    const advice = `Git obeys the config in ${nested}/.git: delete that, then commit.`;
    throw held('nested-repository', `they link to a repository at ${nested}`, advice);
  }
  if (!descends) {
    throw held('history-rewritten', "they rewrite the branch's history", `To accept that: git reset ${ref}`);
  }
  if (!(await fastForward(gitDir, base, tip))) {
    throw held('branch-moved', "the sandbox's branch has moved", 'Commit them there.');
  }
}
