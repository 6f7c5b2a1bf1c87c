// Moves a task's uncommitted work out of a sandbox into a ref, and from there into the run's own sandbox, merged with
// the branch as it is by then. That is how a task is parked, and how a fork's work joins the branch.
import { changedFiles } from '../../git/changes.ts';
import { dropRescuedWork } from '../../git/checkout.ts';
import { commitTree } from '../../git/commits.ts';
import { commitsBetween } from '../../git/marked-commits.ts';
import { mergeTrees } from '../../git/merge.ts';
import { deleteRef, setRef } from '../../git/refs.ts';
import { committedText, ignoredFiles } from '../../git/repository.ts';
import { newRescueRef } from '../../git/work.ts';
import { markUntrustedCommits } from '../../sandbox/trust/commits.ts';
import { chownForCheckout } from '../../sandbox/worktree/foreign-files.ts';
import { progress } from '../../system/operation.ts';
import { shellWord } from '../../system/text.ts';
import { listFiles } from '../record/format.ts';
import { type Attempt, type Failure, nameOf, type Run, type Shelf, type Task } from '../record/run.ts';
import { saveRun } from '../record/store.ts';
import { beginStep, type Context, followBranch } from './context.ts';
import { noteStart } from './data.ts';
import { guardedFiles } from './plan-guard.ts';
import { resetFiles, resetStack } from './rollback.ts';
import { ApprovalNeeded } from './stack.ts';

const LABELS = { ours: 'the branch', theirs: 'this task' };

/**
 * Frees the task's sandbox for another task. `tree` is its files, if they have just been read. Safe to repeat.
 * A task that has changed the stack through an ignored file keeps its sandbox: the next one would be blamed for that.
 */
export async function shelve(context: Context, task: Task, tree?: string): Promise<void> {
  const { run, sandbox, agent, operation, main } = context;
  beginStep(context, task, `${nameOf(task)}: setting its work aside`);
  // After a crash the files may have a person's edits, which the shelf lacks.
  if (task.shelf) await resetFiles(context, task, 'HEAD');
  else {
    await followBranch(context);
    task.shelf = await saveToShelf(context, task, tree ?? (await agent.git.tree()));
    task.moving = 'out';
    saveRun(run);
    // A fork's git and data are reset when its next task starts.
    if (!main) await agent.git.sync({ discard: true });
    await chownForCheckout(sandbox, operation);
    await dropRescuedWork(sandbox, task.shelf.commit, main ? [] : guardedFiles(context, task));
  }
  // The agent may have restarted a service on files that no verification saw.
  context.applied = {};
  if (!main && !(await resetsWithoutApproval(context, task))) {
    task.moving = 'in';
    return unshelve(context, task, task.shelf);
  }
  task.sandbox = task.start = task.checkpoint = task.moving = undefined;
  saveRun(run);
}

async function resetsWithoutApproval(context: Context, task: Task): Promise<boolean> {
  const { proposedStack } = task;
  try {
    await resetStack(context, task);
    // With unfinished work, a start that needs approval only proposes its stack.
    return task.proposedStack === proposedStack;
  } catch (error) {
    if (!(error instanceof ApprovalNeeded)) throw error;
    return false;
  } finally {
    task.proposedStack = proposedStack;
  }
}

async function saveToShelf({ run, sandbox, agent, main }: Context, task: Task, tree: string): Promise<Shelf> {
  const base = (main && task.start?.commit) ?? agent.git.base;
  const message = `Unfinished work of ${nameOf(task)}`;
  const commit = await commitTree(sandbox.gitDir, { tree, parent: base, message });
  await markUntrustedCommits(sandbox, commit, base);
  const ref = shelfRef(run, task);
  await setRef(sandbox.gitDir, ref, commit);
  return { ref, base, commit };
}

/** A JSON plan's ids may have any character. */
function shelfRef(run: Run, { id }: Task): string {
  const name = id.replace(/[^\w-]/gu, (character) => `%${Buffer.from(character).toString('hex')}`);
  return `refs/ktrdr/shelved/${run.id}/${name}`;
}

/** Merges shelved work into the files of the run's own sandbox. A conflict fails a claim. Safe to repeat. */
export async function unshelve(context: Context, task: Task, shelf: Shelf): Promise<void> {
  const { run, sandbox, operation } = context;
  // A crash may have left half of the merge, and a person may have edited that.
  if (task.moving) await resetFiles(context, task, 'HEAD');
  let conflicts: string[] = [];
  if (task.discard) {
    const ref = newRescueRef(sandbox.id);
    await setRef(sandbox.gitDir, ref, shelf.commit);
    task.rescued.push(ref);
  } else {
    conflicts = await mergeIntoFiles(context, task, shelf);
  }
  await deleteRef(sandbox.gitDir, shelf.ref);

  const last = task.attempts.at(-1);
  const failure =
    conflicts.length > 0 ? conflictIn(conflicts, 'The work conflicts with the branch') : undefined;
  if (last?.outcome === 'claimed') {
    last.merged = true;
    if (failure) Object.assign(last, { outcome: 'failed', failure } satisfies Partial<Attempt>);
  }
  task.shelf = task.moving = undefined;
  saveRun(run);
  if (failure) progress(operation, `✗ ${nameOf(task)}: ${failure.headline}`);
}

/** Returns the files with a conflict. */
async function mergeIntoFiles(context: Context, task: Task, shelf: Shelf): Promise<string[]> {
  const { run, sandbox, agent, operation } = context;
  await followBranch(context);
  const start = await noteStart(context, task);
  task.moving = 'in';
  beginStep(context, task, `${nameOf(task)}: merging its work with the branch`);
  const { tree, conflicts } = await mergeTrees(sandbox.gitDir, {
    base: shelf.base,
    ours: start.tree,
    theirs: shelf.commit,
    labels: LABELS,
    except: guardedFiles(context, task),
  });
  await chownForCheckout(sandbox, operation);
  await dropRescuedWork(sandbox, start.tree, [], tree);
  const forced = await addedThoughIgnored(context, start.tree, tree);
  if (forced.length > 0)
    await agent.exec(`git --literal-pathspecs add --force -- ${forced.map(shellWord).join(' ')}`);

  const since = await commitsBetween(sandbox.gitDir, shelf.base, start.commit);
  const others = run.tasks.filter(({ attempts }) =>
    attempts.some(({ commit = '' }) => since.includes(commit)),
  );
  if (since.length > 0 || conflicts.length > 0) {
    const unresolved = [...new Set([...(task.merge?.conflicts ?? []), ...conflicts])];
    task.merge = { base: shelf.base, tasks: others.map(({ id }) => id), conflicts: unresolved };
  }
  return conflicts;
}

/** The files that an agent added with `git add --force`. Only its index told of that, and the next commit would lack them. */
async function addedThoughIgnored({ sandbox }: Context, from: string, to: string): Promise<string[]> {
  const [changes, ignored] = await Promise.all([changedFiles(sandbox, from, to), ignoredFiles(sandbox)]);
  const isIgnored = (path: string) =>
    ignored.some((entry) => path === entry || (entry.endsWith('/') && path.startsWith(entry)));
  return changes.filter(({ before, path }) => !before && isIgnored(path)).map(({ path }) => path);
}

/** Refuses a tree that still has our conflict markers. No check may read the file that they are in. */
export async function refuseMarkers(
  { sandbox }: Context,
  task: Task,
  tree: string,
): Promise<Failure | undefined> {
  const marked: string[] = [];
  for (const path of task.merge?.conflicts ?? []) {
    const text = await committedText({ gitDir: sandbox.gitDir }, path, tree);
    if ([`<<<<<<< ${LABELS.ours}`, `>>>>>>> ${LABELS.theirs}`].some((marker) => text?.includes(marker)))
      marked.push(path);
  }
  return marked.length > 0 ? conflictIn(marked, 'Conflict markers are left') : undefined;
}

function conflictIn(paths: string[], problem: string): Failure {
  return { kind: 'conflict', headline: `${problem} in ${listFiles(paths)}` };
}
