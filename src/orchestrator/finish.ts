import { resetBranch } from '../git/checkout.ts';
import { rebaseCommits } from '../git/rebase.ts';
import { pushArguments, readHead } from '../git/refs.ts';
import { distrustSandbox } from '../sandbox/distrust.ts';
import type { Sandbox } from '../sandbox/record/sandbox.ts';
import { markUntrustedCommits } from '../sandbox/trust/commits.ts';
import { isUntrustedSource } from '../sandbox/trust/state.ts';
import { KtrdrError } from '../system/errors.ts';
import { uniqueSuffix } from '../system/files.ts';
import { type Operation, step } from '../system/operation.ts';
import { shellWord } from '../system/text.ts';
import { findRun, findTask, type RunSelector } from './record/find.ts';
import { describeBase, shortCommit } from './record/format.ts';
import { withOptions } from './record/options.ts';
import { clearProgress, isDone, nameOf, PROOF, type Run, type RunOptions } from './record/run.ts';
import { readSavedPlan, saveRun } from './record/store.ts';
import { type RunSummary, summarize } from './record/summary.ts';
import { reopenRun } from './reopen.ts';
import { withLockedRun } from './resume.ts';
import { loggingEvents, type RunEvent, type Runtime, type StackContext } from './steps/context.ts';
import { DOCKER_RUNTIME } from './steps/drive.ts';
import { obeyingHalts } from './steps/halt.ts';
import { proveBranch } from './steps/proof.ts';
import { ApprovalNeeded } from './steps/stack.ts';
import { recordError, recordStop } from './steps/stop.ts';
import { requireCommit } from './workspace/branch.ts';
import { followRewrites, requireTip } from './workspace/history.ts';

export interface FinishOptions
  extends RunSelector,
    Pick<RunOptions, 'trustStackChanges' | 'taskTimeoutSeconds'>,
    Operation<RunEvent> {
  /** A branch or commit to rebase onto first. */
  onto?: string;
}

export interface FinishedRun extends RunSummary {
  /** The branch's commit. */
  commit: string;
  /** The shell command that would push the branch. Null unless the proof has passed. */
  push: string | null;
}

interface Rebase {
  name: string;
  onto: string;
  from: string;
  to: string;
}

/** Rebases a run's branch, proves it from scratch as it then is, and writes the report again. No agent runs. */
export function finishRun(options: FinishOptions = {}): Promise<FinishedRun> {
  return finishOn(DOCKER_RUNTIME, options);
}

export async function finishOn(runtime: Runtime, options: FinishOptions): Promise<FinishedRun> {
  return withLockedRun(await findRun(options, 'latest'), async (run) => {
    assertTasksDone(run);
    run.options = withOptions(run.options, options);
    // This comes first, so that a conflict changes nothing at all.
    const rebase = options.onto === undefined ? undefined : await prepareRebase(run, options.onto);
    const sandbox = await reopenRun(run, options);
    const summary = await obeyingHalts(run, options, (caller) => {
      const operation = loggingEvents(run, caller);
      return rebaseAndProve({ run, plan: readSavedPlan(run.id), runtime, operation, sandbox }, rebase);
    });
    const push = summary.status === 'completed' ? await pushCommand(sandbox, run.branch) : null;
    return { ...summary, commit: await requireTip(run), push };
  });
}

function assertTasksDone({ id, outcome, tasks }: Run): void {
  const open = outcome ? undefined : tasks.find((task) => task.kind !== 'proof' && !isDone(task));
  if (!open) return;
  throw new KtrdrError('run-unfinished', `${nameOf(open)} of run ${id} is not finished`, {
    hint: `Continue with 'ktrdr orchestrator resume ${id}'. To finish without the rest, run 'ktrdr orchestrator stop ${id}' first.`,
  });
}

async function prepareRebase(run: Run, name: string): Promise<Rebase> {
  const { commonDir } = run.sandbox;
  const [from, onto] = [await requireTip(run), await requireCommit(commonDir, name)];
  const hint = `Once you have read its diff, rebase or merge ${run.branch} yourself, and then repeat this command.`;
  const to = await rebaseCommits(commonDir, from, onto, hint);
  if (to !== onto) return { name, onto, from, to };
  const message = `${name} has all the changes of ${run.branch} already`;
  throw new KtrdrError('base-invalid', message, { hint: 'Name the branch that it is to be merged into.' });
}

async function rebaseAndProve(context: StackContext, rebase: Rebase | undefined): Promise<RunSummary> {
  const { run, sandbox, operation } = context;
  const proof = findTask(run, PROOF);
  try {
    operation.onEvent?.({ type: 'run-started', run: summarize(run, true) });
    if (rebase) await moveBranch(context, rebase);
    const earlier = proof.attempts.length;
    while (proof.attempts.length === earlier) await proveBranch(context, proof);
    clearProgress(proof);
    const failure = proof.attempts.at(-1)?.failure;
    if (failure) {
      const hint = `Commit a fix in ${sandbox.path} and repeat 'ktrdr orchestrator finish ${run.id}', or let an agent fix it.`;
      throw new KtrdrError('proof-failed', `${failure.headline}\n${failure.output ?? ''}`.trim(), { hint });
    }
    run.outcome = 'completed';
  } catch (error) {
    if (!(error instanceof ApprovalNeeded))
      throw await recordError({ run, sandbox, isNew: false }, error, operation);
    Object.assign(proof, { step: undefined, escalation: { id: uniqueSuffix(), ...error.ask } });
  }
  return recordStop(run, sandbox, operation);
}

async function moveBranch(
  { run, sandbox, operation }: StackContext,
  { name, onto, from, to }: Rebase,
): Promise<void> {
  if (to !== from) {
    // A person may have trusted the sandbox, having read only its own commits.
    if (await isUntrustedSource(sandbox, onto)) await distrustSandbox(sandbox, operation);
    await markUntrustedCommits(sandbox, to, onto, from);
    if ((await readHead(sandbox.gitDir)).commit !== from)
      throw new KtrdrError('branch-moved', `${run.branch} has moved meanwhile`, {
        hint: 'Repeat the command.',
      });
    await resetBranch(sandbox, to, `rebase onto ${name}`);
    await followRewrites(run, to);
  }
  Object.assign(run, { base: onto, baseName: name } satisfies Partial<Run>);
  saveRun(run);
  const base = describeBase(run);
  step(
    operation,
    to === from
      ? `✓ ${run.branch} is on top of ${base} already`
      : `✓ Rebased onto ${base}. The branch was at ${shortCommit(from)}`,
  );
}

/** It runs in the main checkout: in the sandbox, a pre-push hook would be the agent's code. */
export async function pushCommand(
  { mainPath, commonDir }: Pick<Sandbox, 'mainPath' | 'commonDir'>,
  branch: string,
): Promise<string> {
  const args = await pushArguments({ gitDir: commonDir }, branch);
  return ['git', '-C', mainPath ?? commonDir, ...args].map(shellWord).join(' ');
}
