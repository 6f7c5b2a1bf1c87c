// A fork is a sandbox that a run makes for tasks to work in side by side. It starts each of its tasks from the branch
// and the branch's data, and never commits: its work is shelved, and then joins the branch in the run's own sandbox.
import { availableParallelism } from 'node:os';
import { findSandbox } from '../../sandbox/find.ts';
import { hasFolder } from '../../sandbox/record/sandbox.ts';
import { trustedSettingsOf } from '../../sandbox/record/settings.ts';
import { hasCode, messageOf } from '../../system/errors.ts';
import { notice, type Operation } from '../../system/operation.ts';
import { agentLimit, isUnplaced } from '../decide/schedule.ts';
import { addWarning, clearProgress, isDone, nameOf, type Run, type Task } from '../record/run.ts';
import { saveRun } from '../record/store.ts';
import {
  checkOutInScratch,
  createScratch,
  existingForks,
  findScratch,
  forkName,
  freeSlots,
  packageFolders,
  removeScratch,
} from '../workspace/scratch.ts';
import { agentOptions, beginStep, type Context } from './context.ts';
import { branchState } from './data.ts';
import { startStack } from './stack.ts';

const ADVICE = {
  slots: "Destroy a sandbox, or raise 'slots' in ktrdr.yaml. One slot is kept free for the proof.",
  memory: 'Stop other stacks, or give Docker more memory.',
};

/** The forks of a run, while one process drives it. Each is created when its first task starts. */
export class Forks {
  /** The forks that new tasks may start in. */
  names: string[] = [];
  readonly #main: Context;
  readonly #open = new Map<string, Context>();
  /** The forks that have had more than one task. */
  readonly #used = new Set<string>();
  readonly #removals: Promise<void>[] = [];

  private constructor(main: Context) {
    this.#main = main;
  }

  /** A fork that a killed process left may be half made, so only those with a task's work are kept. */
  static async reopen(main: Context): Promise<Forks> {
    for (const task of tasksInForks(main.run)) forgetLostFork(main.run, task);
    await removeForks(main.run, main.operation, forksAtWork(main.run));
    return new Forks(main);
  }

  /** Decides how many forks there may be. */
  async count(): Promise<void> {
    const { run, runtime } = this.#main;
    const kept = forksAtWork(run);
    const tasks = run.tasks.filter((task) => task.kind === 'task' && !isDone(task));
    const wanted = Math.min(agentLimit(run), tasks.length);
    const slots = kept.length + Math.max(0, (await freeSlots(this.#main.sandbox)) - 1);
    const memory = kept.length + (await runtime.forksThatFit(this.#main));
    const names = Array.from({ length: wanted }, (_, index) => forkName(run, index + 1));
    this.names = [...new Set([...kept, ...names])].slice(0, Math.min(wanted, slots, memory));
    if (this.names.length + 1 < wanted) this.#reportShortage(slots < memory ? 'slots' : 'memory');
  }

  /** Stacks that start at once share the cores, so they are all late, and may miss the gate's time limit. */
  get isBusyStarting(): boolean {
    const starting = tasksInForks(this.#main.run).filter(({ start, escalation }) => !start && !escalation);
    return starting.length >= availableParallelism();
  }

  /** Whether the plan's last tasks are at work in forks. */
  get isOnLastTasks(): boolean {
    const { run } = this.#main;
    const working = tasksInForks(run);
    return working.length > 0 && working.every(({ start }) => start) && !hasUnplacedTasks(run);
  }

  /** The task's sandbox, with its agent's container. Undefined if the task must wait for another sandbox. */
  async contextFor(task: Task): Promise<Context | undefined> {
    const { run, plan, runtime, operation } = this.#main;
    const name = task.sandbox ?? run.sandbox.id;
    // The proof needs a slot.
    if (task.kind !== 'task') await Promise.all(this.#removals);
    const known = name === run.sandbox.id ? this.#main : this.#open.get(name);
    if (known?.main) this.#used.add(name);
    if (known) return known;

    beginStep(this.#main, task, `${nameOf(task)}: starting the sandbox ${name}`);
    const kept = findScratch(run, name);
    try {
      const sandbox = await (kept ? findSandbox({ name: kept.id }) : createScratch(run, name, operation));
      // Starting the agent's container makes the sandbox untrusted, before it gets any agent's commit.
      const agent = await runtime.startAgent(sandbox, agentOptions(run, operation));
      this.#open.set(name, { run, plan, runtime, operation, sandbox, agent, main: this.#main });
    } catch (error) {
      if (!hasCode(error, 'pool-full')) throw error;
      this.names = this.names.filter((other) => other !== name);
      task.sandbox = undefined;
      this.#reportShortage('slots');
    }
    return this.#open.get(name);
  }

  /**
   * For a task whose fork can't start: the last agent there may have changed an ignored file, such as `.env`.
   * Returns whether the fork was removed, so that the task gets a new one.
   */
  async replaceIfUsed(task: Task): Promise<boolean> {
    if (task.start || !task.sandbox || !this.#used.delete(task.sandbox)) return false;
    this.#close(task.sandbox, { remove: true });
    await Promise.all(this.#removals);
    task.sandbox = task.checkpoint = task.proposedStack = undefined;
    return true;
  }

  /** Begins to remove the forks that no task is left for. */
  removeUnneeded(): void {
    const { run } = this.#main;
    if (!hasUnplacedTasks(run)) this.names = [];
    const needed = [...this.names, ...forksAtWork(run)];
    for (const name of this.#open.keys()) if (!needed.includes(name)) this.#close(name, { remove: true });
  }

  /** Stops the agents' containers. A fork with unfinished work stays for `resume`. */
  async close(): Promise<void> {
    const { run, operation } = this.#main;
    for (const name of this.#open.keys()) this.#close(name, { remove: false });
    await Promise.all(this.#removals);
    for (const task of tasksInForks(run)) forgetLostFork(run, task);
    await removeForks(run, operation, forksAtWork(run));
  }

  #close(name: string, { remove }: { remove: boolean }): void {
    const { run, operation } = this.#main;
    const stopped = Promise.resolve(this.#open.get(name)?.agent.stop());
    this.#open.delete(name);
    const closed = stopped.then(() => (remove ? removeFork(run, name) : undefined));
    this.#removals.push(closed.catch(reportLeftOver(name, operation)));
  }

  #reportShortage(lacking: keyof typeof ADVICE): void {
    const { run, operation } = this.#main;
    const message = `Tasks run ${this.names.length + 1} at a time, not ${agentLimit(run)}, for lack of ${lacking}`;
    notice(operation, { code: 'fewer-forks', subject: lacking, message, hint: ADVICE[lacking] });
  }
}

/** Gives a fork the branch's files and data as they are now, and starts its stack. */
export async function startFromBranch(fork: Context, main: Context, task: Task): Promise<void> {
  const { sandbox, agent, runtime, operation } = fork;
  const from = await branchState(main, task);
  task.checkpoint = from.checkpoint;
  const hasMoved = from.commit !== agent.git.base;
  if (hasMoved) await checkOutInScratch(sandbox, from.commit);
  // The last task's agent may have made commits of its own.
  if (hasMoved || fork.applied) await agent.git.sync({ discard: true });
  // A task that has joined since the fork's last may have added packages.
  if (!(await trustedSettingsOf(sandbox)).agent.setup)
    await runtime.copyFolders(main.sandbox, sandbox, await packageFolders(main.sandbox, sandbox), operation);
  await startStack(fork, task, from);
}

/** Removes a run's forks, except those in `keep`. A failure is only a notice. */
export async function removeForks(run: Run, operation: Operation, keep: string[] = []): Promise<void> {
  // A run whose repository is gone can still be given up.
  const existing = await existingForks(run).catch(() => []);
  const names = existing.filter((name) => !keep.includes(name));
  await Promise.all(names.map((name) => removeFork(run, name).catch(reportLeftOver(name, operation))));
}

async function removeFork(run: Run, name: string): Promise<void> {
  const rescued = await removeScratch(run, name);
  const task = run.tasks.findLast(({ sandbox }) => sandbox === name);
  if (!task) return;
  task.sandbox = undefined;
  if (rescued) task.rescued.push(rescued);
}

function reportLeftOver(name: string, operation: Operation): (error: unknown) => void {
  return (error) => {
    const message = `Sandbox ${name} was not removed: ${messageOf(error)}`;
    notice(operation, {
      code: 'clean-up-failed',
      subject: name,
      message,
      hint: `ktrdr sandbox destroy ${name}`,
    });
  };
}

function hasUnplacedTasks({ tasks }: Run): boolean {
  return tasks.some((task) => task.kind === 'task' && isUnplaced(task));
}

function tasksInForks(run: Run): Task[] {
  return run.tasks.filter((task) => task.sandbox && task.sandbox !== run.sandbox.id && !isDone(task));
}

function forksAtWork(run: Run): string[] {
  return tasksInForks(run).flatMap(({ sandbox }) => sandbox ?? []);
}

/** Takes a task out of its fork if it hasn't begun there, or if a person has destroyed that. */
function forgetLostFork(run: Run, task: Task): void {
  const fork = findScratch(run, task.sandbox ?? '');
  if (task.start && fork && hasFolder(fork) && !fork.pending) return;
  if (task.start && !task.shelf) {
    addWarning(task, `It began again, since the sandbox ${task.sandbox} was destroyed with its work`);
    const last = task.attempts.at(-1);
    if (last?.outcome === 'claimed') last.outcome = 'cut-short';
    clearProgress(task);
  }
  task.sandbox = task.start = task.checkpoint = task.moving = undefined;
  saveRun(run);
}
