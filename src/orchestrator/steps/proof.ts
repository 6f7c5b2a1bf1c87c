// The last step. A task is verified in the folder that its agent worked in, which can hold more than its commit does:
// ignored files, edits inside submodules, and what earlier containers left.

import { treeOf } from '../../git/commits.ts';
import { isAncestor, readHead } from '../../git/refs.ts';
import { trustedSettingsOf } from '../../sandbox/record/settings.ts';
import { hasCode } from '../../system/errors.ts';
import { step } from '../../system/operation.ts';
import { type Ask, aboutLostCommits } from '../decide/escalations.ts';
import { shortCommit } from '../record/format.ts';
import { addWarning, allAttempts, nameOf, type Task } from '../record/run.ts';
import { saveRun } from '../record/store.ts';
import { requireBranch } from '../workspace/branch.ts';
import {
  checkOutInScratch,
  createScratch,
  findScratch,
  packageFolders,
  proofName,
  removeScratch,
} from '../workspace/scratch.ts';
import {
  agentOptions,
  beginStep,
  type Context,
  readChecks,
  reportFailure,
  type StackContext,
} from './context.ts';
import { keepStartingData } from './data.ts';
import { retryingChecks, type Verdict, verifyTree } from './verify.ts';

/** Verifies the branch in a new sandbox, and records that as an attempt that no agent made. */
export async function proveBranch(context: StackContext, task: Task): Promise<void> {
  const { run, sandbox, operation } = context;
  await requireBranch(run, sandbox);
  await keepStartingData(context, task);
  await readChecks(context);
  const { commit } = await readHead(sandbox.gitDir);
  const started = new Date();
  task.status = 'running';
  beginStep(context, task, `${nameOf(task)}: checking out ${shortCommit(commit)} in a new sandbox`);
  const tree = await treeOf(sandbox.gitDir, commit);
  const { verification, failure } = await retryingChecks(context, task, () =>
    verifyInScratch(context, task, commit, tree).finally(() => removeScratch(run, proofName(run))),
  );
  // With no attempt recorded, the proof is the next step again.
  if ((await readHead(sandbox.gitDir)).commit !== commit) return;

  task.attempts.push({
    role: 'proof',
    outcome: failure ? 'failed' : 'passed',
    startedAt: started.toISOString(),
    durationMs: Date.now() - started.getTime(),
    costUsd: 0,
    tree,
    failure,
    verification: verification && { ...verification, commit },
  });
  if (!failure) task.status = 'completed';
  saveRun(run);
  if (failure) reportFailure(operation, task, failure);
  else step(operation, `✓ ${nameOf(task)}: passed (${shortCommit(commit)})`);
}

async function verifyInScratch(
  own: StackContext,
  task: Task,
  commit: string,
  tree: string,
): Promise<Verdict> {
  const { run, runtime, operation } = own;
  const context = (await takePrepared(own)) ?? (await openScratch(own));
  const { sandbox, agent } = context;
  try {
    await checkOutInScratch(sandbox, commit);
    await agent.git.sync({ discard: true });
    const { setup } = (await trustedSettingsOf(sandbox)).agent;
    const packages = run.checks.length > 0 && !setup ? await packageFolders(own.sandbox, sandbox) : [];
    await runtime.copyFolders(own.sandbox, sandbox, packages, operation);
    const verdict = await verifyFromStartingData(context, task, tree);
    return verdict.failure ? verdict : { verification: { ...verdict.verification, packages } };
  } finally {
    await context.agent.stop();
  }
}

async function verifyFromStartingData(context: Context, task: Task, tree: string): Promise<Verdict> {
  const { run } = context;
  try {
    return await verifyTree(context, task, tree, run.startingData ?? undefined);
  } catch (error) {
    if (!hasCode(error, 'snapshot-not-found')) throw error;
    addWarning(task, `It began with no data, since the snapshot ${run.startingData} has been deleted`);
    run.startingData = null;
    return verifyTree(context, task, tree, undefined);
  }
}

/** Starting the agent's container makes the sandbox untrusted, so that comes before the checkout. */
async function openScratch({ run, plan, runtime, operation }: StackContext): Promise<Context> {
  const sandbox = await createScratch(run, proofName(run), operation);
  const agent = await runtime.startAgent(sandbox, agentOptions(run, { signal: operation.signal }));
  return { run, plan, runtime, operation, sandbox, agent };
}

/** Makes the proof's sandbox ahead, in the background. If that fails, the proof tries again, and reports the error. */
export function prepareProof(own: Context): void {
  own.preparedProof ??= openScratch(own).catch(() => undefined);
}

/** Removes a sandbox that was made for a proof which didn't begin, also by a process that was killed. */
export async function dropPreparedProof(own: Context): Promise<void> {
  await (await takePrepared(own))?.agent.stop();
  if (findScratch(own.run, proofName(own.run))) await removeScratch(own.run, proofName(own.run));
}

function takePrepared(own: StackContext): Context['preparedProof'] {
  const { preparedProof } = own;
  own.preparedProof = undefined;
  return preparedProof;
}

/** What to ask a person, if a commit of the run is no longer on its branch. */
export async function findLostCommits({ run, sandbox }: Context, task: Task): Promise<Ask | undefined> {
  for (const attempt of allAttempts(run)) {
    if (attempt.commit)
      attempt.lost = !(await isAncestor(sandbox.gitDir, attempt.commit, `refs/heads/${run.branch}`));
  }
  return allAttempts(run).some(({ lost }) => lost) ? aboutLostCommits(run, task) : undefined;
}
