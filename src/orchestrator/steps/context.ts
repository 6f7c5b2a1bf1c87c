import { checkName } from '../../agent/checks.ts';
import type { AgentEvent, AgentStartOptions, CodingAgent } from '../../agent/types.ts';
import { hasObject } from '../../git/commits.ts';
import { readHead } from '../../git/refs.ts';
import type { Check } from '../../project/settings.ts';
import type { Sandbox } from '../../sandbox/record/sandbox.ts';
import { trustedSettingsOf } from '../../sandbox/record/settings.ts';
import type { ResetOptions } from '../../sandbox/reset-data.ts';
import type { SaveOptions } from '../../sandbox/snapshots/index.ts';
import { maskAll, secretMask } from '../../sandbox/trust/secrets/mask.ts';
import type { UpOptions } from '../../sandbox/up.ts';
import {
  forwardOutput,
  type Operation,
  type ProgressEvent,
  progress,
  withoutRepeatedNotices,
} from '../../system/operation.ts';
import { timerMs } from '../../system/process.ts';
import { lines } from '../../system/text.ts';
import type { LoadedPlan } from '../plan/plan.ts';
import { budgetLeft } from '../record/cost.ts';
import { truncate } from '../record/format.ts';
import { type Failure, isDone, nameOf, type Run, type Spending, type Task } from '../record/run.ts';
import { appendEvent, saveRun } from '../record/store.ts';
import type { RunSummary } from '../record/summary.ts';
import { requireBranch } from '../workspace/branch.ts';

/** An agent's event has the id of its task. `run-started` is emitted once the run and any answer are saved. */
export type RunEvent =
  ((AgentEvent | ProgressEvent) & { task: string }) | { type: 'run-started'; run: RunSummary };

/** Everything that the steps need containers for. Tests replace it, and keep git and the files real. */
export interface Runtime {
  startAgent(sandbox: Sandbox, options: AgentStartOptions): Promise<CodingAgent>;
  up(sandbox: Sandbox, options: UpOptions): Promise<Sandbox>;
  recentLogs(context: Context): Promise<string>;
  completedJobs(context: Context, startedBefore: string): Promise<string[]>;
  /** How many more stacks like this one, each with an agent, the memory has space for. */
  forksThatFit(context: Context): Promise<number>;
  saveSnapshot(sandbox: Sandbox, options: SaveOptions): Promise<unknown>;
  resetData(sandbox: Sandbox, options: ResetOptions): Promise<void>;
  copyFolders(from: Sandbox, to: Sandbox, folders: string[], operation: Operation): Promise<void>;
}

/** What the steps work with in one sandbox. */
export interface Context {
  readonly run: Run;
  readonly plan: LoadedPlan;
  readonly runtime: Runtime;
  readonly operation: Operation<RunEvent>;
  sandbox: Sandbox;
  agent: CodingAgent;
  /** Unset while the stack is still to be started. `tree` is the files that it runs, if it started and still runs. */
  applied?: { tree?: string };
  /** In a fork: the run's own sandbox. */
  readonly main?: Context;
  /** In the run's own sandbox: what tasks start from, until the next work passes there. */
  branchState?: Promise<BranchState>;
  /** In the run's own sandbox: the proof's, if that was made ahead. */
  preparedProof?: Promise<Context | undefined>;
}

/** What a step needs if no agent's container runs in the sandbox. */
export type StackContext = Omit<Context, 'agent'>;

/** A commit of the branch, and the snapshot of the data that belongs with it. */
export type BranchState = { commit: string } & Pick<Task, 'checkpoint'>;

/** The first step of each process that drives a run. */
export const STARTING_AGENT = "Starting the agent's container";

const SHOWN_OUTPUT_CHARS = 3000;
const DEFAULT_TASK_SECONDS = 3600;
const DEFAULT_IDLE_SECONDS = 900;

/** Saves the run with the step that the task is about to take, and reports that step. */
export function beginStep(context: Pick<Context, 'run' | 'operation'>, task: Task, step: string): void {
  task.step = step;
  saveRun(context.run);
  progress(aboutTask(context.operation, task), step);
}

export function reportFailure(
  ofRun: Operation<RunEvent>,
  task: Task,
  { headline, output = '' }: Failure,
): void {
  const operation = aboutTask(ofRun, task);
  progress(operation, `✗ ${nameOf(task)}: ${headline}`);
  if (!headline.includes(output.trim()))
    lines(truncate(output, SHOWN_OUTPUT_CHARS)).forEach(forwardOutput(operation));
}

/** Names the task in each event, so that a log can be narrowed to it. */
function aboutTask({ onEvent }: Operation<RunEvent>, { id }: Task): Operation {
  return { onEvent: (event) => onEvent?.({ ...event, task: id }) };
}

/** The caller's operation, with each event masked and added to the run's log. After `trust`, no reader could mask it. */
export function loggingEvents(run: Run, { signal, onEvent }: Operation<RunEvent>): Operation<RunEvent> {
  return withoutRepeatedNotices<RunEvent>({
    signal,
    onEvent(raw) {
      const event = maskAll(raw, secretMask(run.sandbox));
      appendEvent(run.id, event);
      onEvent?.(event);
    },
  });
}

/** The task that has begun its work in the run's own sandbox, if any. */
export function holderOf({ tasks, sandbox }: Run): Task | undefined {
  return tasks.find(
    (task) => task.kind === 'task' && task.sandbox === sandbox.id && task.start && !isDone(task),
  );
}

/** Makes the work build on the branch as it is, if a person has moved that. A fork stays where it started. */
export async function followBranch({ run, sandbox, agent, main }: Context): Promise<void> {
  if (main) return;
  await requireBranch(run, sandbox);
  if ((await readHead(sandbox.gitDir)).commit !== agent.git.base) await agent.git.sync();
}

/** Reads `checks:` again, as a person may edit it during a run, and notes their names in the run. */
export async function readChecks({ run, sandbox }: Pick<Context, 'run' | 'sandbox'>): Promise<Check[]> {
  const { checks } = await trustedSettingsOf(sandbox);
  run.checks = checks.map(checkName);
  return checks;
}

/**
 * The files that a task began with, for git on the host to read. No ref holds their tree, so git may have pruned it,
 * and a run of format version 1 kept it only in the agent's git.
 */
export async function startingFiles({ sandbox, agent }: Context, { start }: Task): Promise<string> {
  if (!start) return agent.git.base;
  return (await hasObject(sandbox.gitDir, start.tree)) ? start.tree : start.commit;
}

/** The task's own title and text. A fix has none. */
export function assignmentOf({ plan }: Pick<Context, 'plan'>, task: Task): string {
  const { title = '', body = '' } = plan.tasks.find(({ id }) => id === task.id) ?? {};
  return `${title}\n${body}`;
}

/**
 * Checks run the agent's code, which can call the model. So the budget holds from a container's start. It is read
 * at each call, since agents in other sandboxes spend it too.
 */
export function agentOptions(run: Run, given: AgentStartOptions = {}): AgentStartOptions {
  const own: Spending = { costUsd: 0 };
  const leftByOthers = () =>
    budgetLeft({ ...run, otherSpending: run.otherSpending?.filter((spending) => spending !== own) });
  return {
    ...given,
    agent: run.options.agent,
    get budgetUsd() {
      return leftByOthers().budgetUsd;
    },
    get tokenBudget() {
      return leftByOthers().tokenBudget;
    },
    onSpending({ costUsd = 0, tokens }) {
      Object.assign(own, { costUsd, tokens });
      run.otherSpending = [...new Set([...(run.otherSpending ?? []), own])];
      saveRun(run);
    },
  };
}

export function timeLimits({ options }: Run): { timeoutMs: number; idleTimeoutMs: number } {
  return {
    timeoutMs: timerMs((options.taskTimeoutSeconds ?? DEFAULT_TASK_SECONDS) * 1000),
    idleTimeoutMs: timerMs((options.idleTimeoutSeconds ?? DEFAULT_IDLE_SECONDS) * 1000),
  };
}
