import { changedFiles } from '../../git/changes.ts';
import { dropRescuedWork } from '../../git/checkout.ts';
import { treeOf } from '../../git/commits.ts';
import { readHead } from '../../git/refs.ts';
import { rescueWork } from '../../git/work.ts';
import { chownForCheckout } from '../../sandbox/worktree/foreign-files.ts';
import { progress, step } from '../../system/operation.ts';
import { planFilesIn } from '../plan/load.ts';
import { listFiles } from '../record/format.ts';
import { type Attempt, nameOf, type Task } from '../record/run.ts';
import { saveRun } from '../record/store.ts';
import { beginStep, type Context } from './context.ts';
import { restoreIfApproved, startStack } from './stack.ts';

/** Rescues a task's work, then resets the code and the data to before it. Safe to repeat. */
export async function discardWork(context: Context, task: Task): Promise<void> {
  beginStep(context, task, `${nameOf(task)}: setting its work aside`);
  await resetFiles(context, task, 'HEAD');
  await resetStack(context, task);

  if (task.discard === 'skip') task.status = 'skipped';
  task.discard = task.start = task.approved = task.merge = undefined;
  saveRun(context.run);
}

/** Takes the data back to before a task, and starts the stack on it. */
export async function resetStack(context: Context, task: Task): Promise<void> {
  if (task.checkpoint !== undefined) {
    beginStep(context, task, `${nameOf(task)}: restoring the data`);
    await restoreIfApproved(context, task, task.checkpoint);
  }
  await startStack(context, task);
}

/** Discards what the scenario's tester changed. Its pass then says nothing about the code, and doesn't count. */
export async function undoTestersEdits(context: Context, task: Task, tested: string): Promise<void> {
  const { run, sandbox, agent, operation } = context;
  const files = await agent.git.tree();
  const source = files === tested ? tested : await treeToRestore(context, task, tested);
  const attempt = task.attempts.at(-1);
  const changes = await changedFiles(sandbox, source, files);
  const edits = [...changes.map(({ path }) => path), ...(attempt?.undone ?? [])];
  if (edits.length > 0) {
    if (attempt?.outcome === 'claimed') {
      const headline = `The test changed files, which were discarded: ${listFiles(edits)}`;
      const output =
        'Test the code as it is. If the scenario itself creates files in /workspace, delete them again.';
      Object.assign(attempt, {
        outcome: 'failed',
        failure: { kind: 'agent', headline, output },
      } satisfies Partial<Attempt>);
      progress(operation, `✗ ${nameOf(task)}: ${headline}`);
    }
    beginStep(context, task, `${nameOf(task)}: discarding the tester's edits`);
    await resetFiles(context, task, source);
    // A service may have loaded the edits.
    context.applied = undefined;
  }
  task.tested = undefined;
  saveRun(run);
}

/** If a person has committed meanwhile, going back to the tested files would make the next commit revert theirs. */
async function treeToRestore({ sandbox }: Context, task: Task, tested: string): Promise<string> {
  const { commit } = await readHead(sandbox.gitDir);
  return commit === task.start?.commit ? tested : treeOf(sandbox.gitDir, commit);
}

/** Rescues whatever is uncommitted, and puts the files of `source` in its place. The plan stays. */
export async function resetFiles(context: Context, task: Task, source: string): Promise<void> {
  const { run, plan, sandbox, agent, operation } = context;
  await agent.git.sync();
  await chownForCheckout(sandbox, operation);
  const rescued = await rescueWork(sandbox, sandbox.id);
  if (rescued) {
    task.rescued.push(rescued);
    saveRun(run);
  }
  await dropRescuedWork(sandbox, rescued ?? 'HEAD', planFilesIn(sandbox.path, plan), source);
  if (rescued) step(operation, `✓ ${nameOf(task)}: the discarded work is in ${rescued}`);
}
