import { rmSync } from 'node:fs';
import {
  addedGitlinks,
  fastForward,
  type Head,
  isAncestor,
  receivePack,
  setRef,
} from '../../git/fast-forward.ts';
import type { Sandbox } from '../../sandbox/record/sandbox.ts';
import type { ErrorCode } from '../../system/error-codes.ts';
import { KtrdrError } from '../../system/errors.ts';
import type { RunOptions } from '../../system/process.ts';
import { lines } from '../../system/text.ts';
import { agentPath, INSIDE } from '../container/mounts.ts';
import type { Processes } from '../container/processes.ts';
import { Spool } from '../spool.ts';

const SCRIPT_TIMEOUT_MS = 10 * 60_000;

/**
 * Copies the agent's commits since `base` into `agentRef`, and returns the newest, if there is any.
 * With `commit`, its tree, or else whatever is uncommitted, is committed first.
 */
export async function collectCommits(
  sandbox: Sandbox,
  processes: Processes,
  base: string,
  commit?: { message: string; tree?: string },
): Promise<string | undefined> {
  const file = agentPath(sandbox, 'incoming.pack');
  rmSync(file, { force: true });
  const pack = new Spool(file);
  try {
    const verb = commit ? 'commit' : 'export';
    const tip = await gitScript(processes, verb, base, {
      input: commit?.message,
      tree: commit?.tree,
      onStdout: pack.write,
    }).finally(pack.close);
    if (tip === base) return undefined;
    await receivePack(sandbox.gitDir, file);
    await setRef(sandbox.gitDir, agentRef(sandbox), tip);
    return tip;
  } finally {
    rmSync(file, { force: true });
  }
}

export function agentRef({ id }: Sandbox): string {
  return `refs/ktrdr/agent/${id}`;
}

/** Runs a verb of git/private-folder.sh, and returns the object id that it reports. */
export async function gitScript(
  processes: Processes,
  verb: 'reset' | 'tree' | 'commit' | 'export',
  commit: string,
  { tree, ...options }: RunOptions & { tree?: string } = {},
): Promise<string> {
  const { status, stderr } = await processes.script([`${INSIDE.kit}/git.sh`, verb, commit, tree ?? ''], {
    ...options,
    timeoutMs: SCRIPT_TIMEOUT_MS,
    // With this, only the end of the output is kept.
    onLine: () => {},
  });
  const lastLines = lines(stderr).slice(-10);
  const id = lastLines.at(-1) ?? '';
  if (status === 0 && /^[\da-f]{40,64}$/.test(id)) return id;
  throw new KtrdrError('agent-git-failed', `git failed in the agent's container: ${lastLines.join('\n')}`, {
    hint: "The agent's changes are in the sandbox's folder. 'ktrdr agent exec -- git status' shows what git sees there.",
  });
}

/** Moves the sandbox's branch from `base` to the agent's collected `tip`, or says why that isn't safe. */
export async function advanceBranch(sandbox: Sandbox, base: Head, tip: string): Promise<void> {
  const { gitDir } = sandbox;
  const ref = agentRef(sandbox);
  const refusal = (code: ErrorCode, reason: string, advice: string) =>
    new KtrdrError(code, `The agent's commits stay in ${ref}, because ${reason}`, {
      hint: `Its changes are in the folder. ${advice}`,
    });

  const [nested] = await addedGitlinks(gitDir, base.commit, tip);
  if (nested) {
    const advice = `Git obeys the config in ${nested}/.git: delete that, then commit.`;
    throw refusal('nested-repository', `they link to a repository at ${nested}`, advice);
  }
  if (!(await isAncestor(gitDir, base.commit, tip))) {
    throw refusal(
      'history-rewritten',
      "they rewrite the branch's history",
      `To accept that: git reset ${ref}`,
    );
  }
  if (!(await fastForward(gitDir, base, tip))) {
    throw refusal('branch-moved', "the sandbox's branch has moved", 'Commit them there.');
  }
}
