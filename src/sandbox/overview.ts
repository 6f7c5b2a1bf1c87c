import {
  countUncommitted,
  type DefaultBranch,
  defaultBranchOf,
  distanceFrom,
} from '../git/default-branch.ts';
import { hasCode } from '../system/errors.ts';
import { workingFolder } from '../system/files.ts';
import type { Operation } from '../system/operation.ts';
import { describeSandboxes, liveSandboxes } from './list.ts';
import type { Sandbox } from './record/sandbox.ts';
import type { SandboxStatus } from './status.ts';
import { checkoutsOf, isPlainWorktree, repositoryHolding } from './worktree/checkouts.ts';

export interface Overview {
  /** Those of the repository at `cwd` come first. */
  sandboxes: SandboxOverview[];
  /** That repository's worktrees that have no sandbox. */
  worktrees: { path: string; branch?: string }[];
}

export interface SandboxOverview extends SandboxStatus {
  /** Whether it belongs to the repository at `cwd`. */
  isHere: boolean;
  /** Files, and commits against the default branch. A figure is absent when git can't tell. */
  work: { uncommitted?: number; ahead?: number; behind?: number };
}

/** `listSandboxes` with git's figures, which take a few processes for each sandbox. */
export async function overview(options: Operation & { cwd?: string } = {}): Promise<Overview> {
  const all = await liveSandboxes(options);
  const repository = await repositoryHolding(workingFolder(options.cwd), all);
  const isHere = ({ commonDir }: Sandbox) => commonDir === repository?.commonDir;
  const sandboxes = all.toSorted((a, b) => Number(isHere(b)) - Number(isHere(a)));

  const defaults = new Map<string, Promise<DefaultBranch | undefined>>();
  const workOf = async (sandbox: Sandbox) => {
    const target = defaults.get(sandbox.commonDir) ?? defaultBranchOf(sandbox.commonDir);
    defaults.set(sandbox.commonDir, target);
    const [uncommitted, distance] = await Promise.all([
      countUncommitted(sandbox),
      target.then((branch) => branch && distanceFrom(sandbox, branch)),
    ]);
    return { uncommitted, ...distance };
  };
  // One broken repository must not hide the others.
  const orUnknown = (error: unknown) => {
    if (hasCode(error, 'git-failed', 'folder-missing')) return {};
    throw error;
  };
  const [statuses, works, checkouts] = await Promise.all([
    describeSandboxes(sandboxes, options),
    Promise.all(sandboxes.map((sandbox) => workOf(sandbox).catch(orUnknown))),
    repository ? checkoutsOf(repository, all) : [],
  ]);
  const here = new Set(sandboxes.filter(isHere).map(({ id }) => id));
  return {
    sandboxes: statuses.map((status, index) => ({
      ...status,
      isHere: here.has(status.id),
      work: works[index] ?? {},
    })),
    worktrees: checkouts.filter(isPlainWorktree).map(({ path, branch }) => ({ path, branch })),
  };
}
