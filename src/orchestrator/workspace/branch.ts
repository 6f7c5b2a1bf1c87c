import { basename, extname } from 'node:path';
import { checkedOutBranches } from '../../git/checkout.ts';
import { currentBranch, findBranch, isAncestor, resolveCommit } from '../../git/refs.ts';
import { discoverRepository, type Repository } from '../../git/repository.ts';
import { type Sandbox, sandboxHolding } from '../../sandbox/record/sandbox.ts';
import { allRecords } from '../../sandbox/record/store.ts';
import { hasCode, KtrdrError } from '../../system/errors.ts';
import { notice, type Operation } from '../../system/operation.ts';
import { slugify } from '../../system/text.ts';
import type { LoadedPlan } from '../plan/plan.ts';
import { shortCommit } from '../record/format.ts';
import type { Run } from '../record/run.ts';

/** The branch to work on, and the commit to start from. An existing branch never loses a commit. */
export async function chooseBranch(
  plan: LoadedPlan,
  caller: Caller,
  // A sandbox that doesn't exist yet has only a name.
  sandbox: { name: string; gitDir?: string },
  operation: Operation,
): Promise<Pick<Run, 'branch' | 'base' | 'baseName'>> {
  const { start } = caller;
  const repository = { gitDir: caller.commonDir };
  const holders = await checkedOutBranches(caller);
  const isTaken = (branch: string) => holders.has(branch) && holders.get(branch) !== sandbox.gitDir;
  const wanted = wantedBranch(plan);
  const stem = isTaken(wanted) ? `${wanted}-${sandbox.name}` : wanted;

  for (let number = 1; ; number++) {
    const branch = number === 1 ? stem : `${stem}-${number}`;
    const ref = await findBranch(repository, branch);
    const tip = ref && (await resolveCommit(repository, ref));
    const ownWork = tip && !(await isAncestor(caller.commonDir, tip, start.commit)) ? tip : undefined;
    // Build on existing commits only if the plan names the branch. Otherwise they may be another plan's.
    if (isTaken(branch) || (ownWork && branch !== plan.branch)) continue;
    if (ownWork && start.isChosen && !(await isAncestor(caller.commonDir, start.commit, ownWork))) {
      const message = `The plan's branch ${branch} has commits of its own, and doesn't contain ${start.name ?? 'HEAD'}`;
      const hint = 'Rebase that branch, name another in the plan, or leave out --base.';
      throw new KtrdrError('base-invalid', message, { hint });
    }
    if (stem !== wanted) {
      const message = `${wanted} is checked out elsewhere, so the run works on ${branch}`;
      notice(operation, { code: 'branch-in-use', subject: wanted, message });
    }
    if (ownWork)
      notice(operation, {
        code: 'branch-ahead',
        subject: branch,
        message: `${branch} has commits that ${start.name ?? 'your HEAD'} lacks, so the run starts from its own, ${shortCommit(ownWork)}`,
      });
    return { branch, base: ownWork ?? start.commit, baseName: ownWork ? branch : start.name };
  }
}

/** Where that is taken, the run's branch is this with a dash and a suffix. */
export function wantedBranch({ branch, path, title }: LoadedPlan): string {
  return branch ?? `ktrdr/${slugify(basename(path, extname(path))) || slugify(title) || 'plan'}`;
}

export async function requireBranch(run: Run, sandbox: Sandbox): Promise<void> {
  if ((await currentBranch(sandbox)) === run.branch) return;
  throw new KtrdrError('branch-changed', `${sandbox.path} no longer has ${run.branch} checked out`, {
    hint: `Switch back to it there, or give the run up with 'ktrdr orchestrator stop ${run.id}'.`,
  });
}

/** The checkout that a run was started from. */
export interface Caller extends Repository {
  cwd: string;
  head: string;
  /** What the run builds on. `name` is a branch or the user's words, and unset for a detached HEAD. */
  start: { commit: string; name?: string; isChosen?: boolean };
}

/** If `cwd` is outside the repository of the `given` sandbox, that sandbox counts as the caller. */
export async function findCaller(cwd: string, given?: Sandbox, base?: string): Promise<Caller> {
  const found =
    sandboxHolding(allRecords(), cwd) ??
    (await discoverRepository(cwd).catch((error: unknown) => {
      if (given && hasCode(error, 'not-a-repository')) return given;
      throw error;
    }));
  const { gitDir, commonDir, path, mainPath } = given && given.commonDir !== found.commonDir ? given : found;
  const head = await resolveCommit({ gitDir }, 'HEAD');
  if (!head) {
    const hint = 'Commit the project first.';
    throw new KtrdrError('no-commits', 'The repository has no commit to start from', { hint });
  }
  const source = base === undefined && given ? given.gitDir : gitDir;
  const name = base === undefined || base === 'HEAD' ? await currentBranch({ gitDir: source }) : base;
  const start = { commit: await requireCommit(source, base ?? 'HEAD'), name, isChosen: base !== undefined };
  return { gitDir, commonDir, path, mainPath, cwd, head, start };
}

export async function requireCommit(gitDir: string, revision: string): Promise<string> {
  const commit = await resolveCommit({ gitDir }, revision);
  if (commit) return commit;
  throw new KtrdrError('base-invalid', `There is no branch, tag or commit ${JSON.stringify(revision)}`, {
    hint: "'git branch --all' lists the branches. For one that is only on a remote, fetch it and write origin/NAME.",
  });
}
