import { type CheckResult, checkName, hasFailed, runChecks } from '../../agent/checks.ts';
import { changedFiles } from '../../git/changes.ts';
import { secretMask } from '../../sandbox/trust/secrets/mask.ts';
import { progress } from '../../system/operation.ts';
import { type Ask, aboutProtectedWork } from '../decide/escalations.ts';
import { outageDelayMs, outageInCheck } from '../decide/outage.ts';
import { deferredChecks } from '../decide/red-checks.ts';
import { onlyVerifies } from '../decide/verify-only.ts';
import { describeCheck, firstLine, listFiles, truncate } from '../record/format.ts';
import {
  type Attempt,
  addWarning,
  type Failure,
  nameOf,
  type Task,
  type Verification,
} from '../record/run.ts';
import { saveRun } from '../record/store.ts';
import { baseOfWork, commitWork } from './commit.ts';
import {
  beginStep,
  type Context,
  followBranch,
  readChecks,
  reportFailure,
  type StackContext,
  startingFiles,
  timeLimits,
} from './context.ts';
import { refuseUnfitFiles, unapprovedWork } from './inspect.ts';
import { guardingPlan } from './plan-guard.ts';
import { refuseMarkers, shelve } from './shelf.ts';
import { ApprovalNeeded, refreshStack, waitOut } from './stack.ts';
import { withTick } from './tick.ts';

const OUTPUT_CHARS = 12_000;
const MAX_ROUNDS = 3;

export type Verdict =
  | { verification: Verification; failure?: undefined }
  | { failure: Failure; failedCheck?: CheckResult; verification?: undefined };

/** Verifies an agent's claim, and commits the tree that passed. Safe to repeat after a crash at any point. */
export function verifyAndCommit(context: Context, task: Task, attempt: Attempt): Promise<Ask | void> {
  return withTick(context, task, (ticked) => commitIfVerified(context, task, attempt, ticked));
}

/**
 * Verifies a claim in its fork, so that an ordinary failure holds up no other task. Work that passes is shelved, to be
 * verified again with the branch. So is work that needs approval, which only the run's own sandbox asks for.
 */
export async function verifyInFork(context: Context, task: Task, attempt: Attempt): Promise<void> {
  try {
    if (!(await verifyClaim(context, task, attempt))) return;
  } catch (error) {
    if (!(error instanceof ApprovalNeeded)) throw error;
    task.proposedStack = undefined;
  }
  await shelve(context, task, attempt.tree);
}

/** `ticked` is the plan, whose tick is our change and not the agent's work. */
async function commitIfVerified(
  context: Context,
  task: Task,
  attempt: Attempt,
  ticked?: string,
): Promise<Ask | void> {
  const verification = await verifyClaim(context, task, attempt, ticked);
  if (!verification) return;
  const unapproved = await unapprovedWork(context, task, verification.tree, ticked);
  if (unapproved.length > 0) return aboutProtectedWork(task, unapproved);
  await commitWork(context, task, attempt, verification, ticked);
}

/** Returns what the work passed, or else records its failure. */
async function verifyClaim(
  context: Context,
  task: Task,
  attempt: Attempt,
  ticked?: string,
): Promise<Verification | undefined> {
  const started = Date.now();
  await followBranch(context);
  const { verification, failure } = await verifyUntilStable(context, task, attempt, ticked);
  attempt.durationMs += Date.now() - started;
  if (!failure) return verification;
  Object.assign(attempt, { outcome: 'failed', failure } satisfies Partial<Attempt>);
  saveRun(context.run);
  reportFailure(context.operation, task, failure);
  return undefined;
}

/** A pass counts only if the files were the same before and after it. */
async function verifyUntilStable(
  context: Context,
  task: Task,
  attempt: Attempt,
  ticked?: string,
): Promise<Verdict> {
  let files = await context.agent.git.snapshot();
  for (let round = 1; ; round++) {
    attempt.tree = files.tree;
    const failure =
      (await emptyClaim(context, task, attempt, ticked)) ??
      (await refuseMarkers(context, task, files.tree)) ??
      (await refuseUnfitFiles(context, task, files));
    if (failure) return { failure };
    // With no checks, a fork has only the gate to pass, and the join does that anyway.
    if (context.main && context.run.checks.length === 0)
      return { verification: { tree: files.tree, services: [], checks: [] } };
    const verdict = await retryingChecks(context, task, () =>
      verifyTree(context, task, files.tree, task.checkpoint),
    );
    if (verdict.failure) return verdict;
    await followBranch(context);
    files = await context.agent.git.snapshot();
    if (files.tree === attempt.tree) return verdict;

    const changes = await changedFiles(context.sandbox, attempt.tree, files.tree);
    const names = listFiles(changes.map(({ path }) => path));
    if (round === MAX_ROUNDS) {
      const headline = `Files change each time that the work is verified: ${names}`;
      if (attempt.accepted) {
        addWarning(task, `${headline}. The commit has them as they were when verification began`);
        return verdict;
      }
      const output =
        'A check or a service writes them. Have git ignore them, or have them written elsewhere.';
      return { failure: { kind: 'unfit-files', headline, output } };
    }
    progress(context.operation, `${nameOf(task)}: verifying again, since files changed meanwhile: ${names}`);
  }
}

async function emptyClaim(
  context: Context,
  task: Task,
  attempt: Attempt,
  ticked?: string,
): Promise<Failure | undefined> {
  const { role, tree, accepted, merged, summary } = attempt;
  // Merged work was a change when it was made. Another task may have made the same one since.
  if (role === 'scenario' || accepted || merged || !task.start || !tree) return undefined;
  if (role === 'task' && onlyVerifies(task.title)) return undefined;
  const changedSince = async (from: string) =>
    (await changedFiles(context.sandbox, from, tree)).map(({ path }) => path);
  // What a person has committed since the task began is not its work.
  const uncommitted = new Set(await changedSince(await baseOfWork(context, attempt)));
  const changed = await changedSince(await startingFiles(context, task));
  if (changed.some((path) => path !== ticked && uncommitted.has(path))) return undefined;
  const headline = 'The agent said that it was done, but changed no file';
  return { kind: 'no-change', headline, output: summary };
}

/**
 * Gives each check that fails a second try. The whole verification is repeated, since a check that only passes on
 * what its first run left behind is broken, not flaky.
 */
export async function retryingChecks(
  context: StackContext,
  task: Task,
  verify: () => Promise<Verdict>,
): Promise<Verdict> {
  const failed: CheckResult[] = [];
  let outages = 0;
  for (;;) {
    const verdict = await verify();
    if (!verdict.failure) {
      for (const result of failed) addWarning(task, describeCheck({ ...result, outcome: 'flaky' }));
      return verdict;
    }
    const result = verdict.failedCheck;
    const outage = result?.outcome === 'failed' && outageInCheck(verdict.failure.output ?? '');
    // An outage that outlasts every wait may be the work's fault after all, and then only an agent can end it.
    if (outage && outageDelayMs(++outages) !== undefined) {
      await waitOut(context, task, outage, outages);
      continue;
    }
    if (result?.outcome !== 'failed' || failed.some(({ check }) => check === result.check)) return verdict;
    failed.push(result);
    progress(context.operation, `${nameOf(task)}: ${describeCheck(result)}; verifying once more`);
  }
}

/**
 * Brings the context's stack up from its files, which `tree` holds, and runs the gate and the checks.
 * `data` is the run's snapshot to start from: null for no data, and undefined for the data as it is.
 */
export async function verifyTree(
  context: Context,
  task: Task,
  tree: string,
  data: string | null | undefined,
): Promise<Verdict> {
  const { run, runtime, operation } = context;
  const failed = async (kind: Failure['kind'], headline: string, output: string) => {
    const mask = secretMask(context.sandbox);
    const logs = mask(await runtime.recentLogs(context));
    return { failure: { kind, headline, output: truncate(mask(output), OUTPUT_CHARS), logs } };
  };
  const deferred = deferredChecks(context.plan, run, task);
  // A fork may lack another task's fix for a check. The join runs it.
  const skipped = context.main ? (task.start?.failing ?? []) : [...deferred.keys()];
  const checks = (await readChecks(context)).filter((check) => !skipped.includes(checkName(check)));
  for (const [check, fixer] of context.main ? [] : deferred)
    addWarning(task, `The check "${firstLine(check)}" was not run, since ${nameOf(fixer)} is to fix it`);
  beginStep(context, task, `${nameOf(task)}: verifying the stack`);
  const error = await refreshStack(context, task, tree, data);
  if (error?.code === 'gate-failed') return failed('stack', 'The stack did not pass the gate', error.output);
  if (error?.code === 'setup-failed')
    return failed('check', "The project's packages could not be installed", error.output);
  if (error) return failed('stack', 'The stack could not be started', error.output);

  const results = await guardingPlan(context, task, () =>
    runChecks(context.agent, checks, {
      signal: operation.signal,
      timeoutMs: timeLimits(run).timeoutMs,
      once: true,
      onCheck: (check) => beginStep(context, task, `${nameOf(task)}: checking ${firstLine(check)}`),
    }),
  );
  const failedCheck = results.find(hasFailed);
  if (failedCheck)
    return { ...(await failed('check', describeCheck(failedCheck), failedCheck.output)), failedCheck };
  const services = context.sandbox.services.map(({ name }) => name);
  return { verification: { tree, services, checks: checks.map(checkName) } };
}
