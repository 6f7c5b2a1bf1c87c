import type { CheckResult } from '../../agent/checks.ts';
import type { AgentTokens } from '../../agent/types.ts';
import type { AgentKindName } from '../../project/agent-kinds.ts';
import type { Sandbox } from '../../sandbox/record/sandbox.ts';
import type { StackFingerprint } from '../../sandbox/trust/fingerprint.ts';
import { PROOF, REVIEW, SCENARIO } from '../plan/plan.ts';

/** The stored state of a run. It is saved after every step, and the next step follows from it alone. */
export interface Run {
  /** Model calls outside any attempt, such as a check's in the proof: one entry for each container that made any. */
  otherSpending?: Spending[];
  id: string;
  startedAt: string;
  updatedAt: string;
  /** Set when the run ends. Until then, `statusOf` derives its status from its tasks. */
  outcome?: 'completed' | 'failed';
  /** The error that stopped the run. Ctrl-C is not one. */
  error?: string;
  /** It was saved for a background process, which has yet to drive it for the first time. */
  handedOver?: boolean;
  /** It was interrupted on purpose, by `pause` or `pauseAfter`. */
  paused?: boolean;
  plan: { path: string; title: string };
  /** Where the branch is checked out. `createdAt` distinguishes the sandbox from a later one of the same name. */
  sandbox: Pick<Sandbox, 'id' | 'name' | 'project' | 'path' | 'commonDir' | 'createdAt'>;
  branch: string;
  /** The commit that the run started from. */
  base: string;
  /** The branch or other name that `base` was found by. */
  baseName?: string;
  options: RunOptions;
  /** `checks:`, as last read. */
  checks: string[];
  /** In the order in which they start. The review, the E2E scenario and the proof are the last. */
  tasks: Task[];
  /** Whose data the sandbox has. Cleared once that is saved or set aside, before the stack first starts. */
  newData?: 'own' | 'of-another-plan';
  /** The name of the snapshot with the data that the run started with, if there was any. */
  startingData?: string | null;
  /** How often it was taken up again after it had ended. */
  reopened?: number;
  /** The data that a snapshot or a restore couldn't copy. */
  leftOut?: string[];
  /** The checks that didn't simply pass before the first task. Unset until they have run. */
  baseline?: CheckResult[];
  /** The new files that those checks wrote, and that git doesn't ignore. */
  checkOutput?: string[];
  /** The services that were jobs before the first task. The gate waits for them to end. */
  jobs?: string[];
  approvedStack?: StackFingerprint;
}

/** `interrupted` and `waiting` runs can be resumed. `failed` is a run that was given up. */
export type RunStatus = 'running' | 'waiting' | 'interrupted' | 'completed' | 'failed';

export interface RunOptions {
  /** The most that all attempts together may cost, in US dollars. */
  budgetUsd?: number;
  /** The same in tokens: all that go in, cached or not, and all that come out. */
  tokenBudget?: number;
  /** Overrides `agent.kind` and `agent.command`. */
  agent?: AgentKindName;
  model?: string;
  maxTurns?: number;
  /** The limit for one attempt, and for one check. */
  taskTimeoutSeconds?: number;
  /** The limit for a stretch with no output from the agent and no traffic from the model. */
  idleTimeoutSeconds?: number;
  /** Apply changes to the stack without asking. */
  trustStackChanges?: boolean;
  /** False saves no data: attempts are then verified on whatever data there is, and the proof starts with none. */
  checkpointData?: boolean;
  /** An agent's question gets its own recommendation, and a task that needs a person is parked while others go on. */
  unattended?: boolean;
  /** How many tasks may run at once, each in a sandbox of its own. Default: 1. */
  parallel?: number;
  /** Has a fresh agent read the branch's diff against the plan, after the last task. */
  review?: boolean;
  /** The id of a task. Once that is done, no other starts until the run is resumed. */
  pauseAfter?: string;
}

export type Budget = Pick<RunOptions, 'budgetUsd' | 'tokenBudget'>;

export { PROOF, REVIEW, SCENARIO };

export interface Task {
  id: string;
  /** All but `task` are tests, with a round of fixes after a failure. */
  kind: 'task' | 'review' | 'scenario' | 'proof';
  title: string;
  /** The ids of the tasks that must be done first. */
  dependsOn: string[];
  status: 'pending' | 'running' | 'completed' | 'skipped' | 'failed';
  /** The sandbox that has its uncommitted work: the id of the run's own, or the name of a fork. */
  sandbox?: string;
  /** Its uncommitted work while no sandbox has that: it is parked, or waits for its turn to join the branch. */
  shelf?: Shelf;
  /** The sandbox's files are being changed, as the work moves out to the shelf or in from it. */
  moving?: 'out' | 'in';
  /** What its work was merged with: the commits since `base`, which these tasks made. */
  merge?: { base: string; tasks: string[]; conflicts: string[] };
  /** What it is doing, or was doing when it was interrupted. */
  step?: string;
  escalation?: Escalation;
  /** Each escalation that a person has answered, oldest first. */
  answered?: AnsweredEscalation[];
  /** The stack that a `stack-change` escalation asks about. */
  proposedStack?: StackFingerprint;
  attempts: Attempt[];
  /** Where the uncommitted work began: the branch's commit, the tree of the files, the stack's services and the failing checks. */
  start?: { commit: string; tree: string; services?: string[]; failing?: string[] };
  /** The name of the snapshot with the data as it was at `start`, or null if there was no data. */
  checkpoint?: string | null;
  /** The tree that a reviewer or the scenario's tester was given. Cleared once the files are back to it. */
  tested?: string;
  /** What a person has approved in the uncommitted work. */
  approved?: string[];
  warnings?: string[];
  /** Set once it is to run again after it was done: how many attempts it had by then. Those no longer decide anything. */
  repeatedAfter?: number;
  /** What a person has told its agents, apart from answers. */
  advice?: Advice[];
  /** A person's decision to discard the work. Cleared once that is done. */
  discard?: 'start-over' | 'skip';
  /** The refs that hold discarded work. */
  rescued: string[];
}

export interface Advice {
  id: string;
  text: string;
  /** The id of the only task that it is for. */
  task?: string;
}

/** `commit` has the work, as its one change to `base`. */
export interface Shelf {
  ref: string;
  base: string;
  commit: string;
}

export type Spending = Pick<Attempt, 'costUsd' | 'tokens'>;

/** One agent, from its start to the verdict on its work. A proof is an attempt with no agent. */
export interface Attempt {
  role: Task['kind'] | 'fix';
  outcome: AttemptOutcome;
  startedAt: string;
  /** The agent's time and the verification's. */
  durationMs: number;
  costUsd: number;
  /** The part of the run's budget that it may spend. */
  reserved?: Budget;
  /** Some response gave no count, or some model has no known price. */
  estimated?: boolean;
  tokens?: AgentTokens;
  summary?: string;
  /** The tree of the files that it left. */
  tree?: string;
  /** The ignored env files that a tester changed, and that were put back. */
  undone?: string[];
  failure?: Failure;
  question?: AgentQuestion;
  /** With `throttled`: when to try again. */
  retryAt?: string;
  /** What a person said after it. The count of failures starts again from here. */
  answer?: string;
  /** The answer is the agent's own recommendation, which no person gave. The count of failures goes on. */
  assumed?: boolean;
  /** Its claim came off the shelf. A failure is then the merge's, and the count of failures starts again. */
  merged?: boolean;
  /** A person said to take the files as they are, even with no change. */
  accepted?: boolean;
  verification?: Verification;
  /** Saved before its commit is made, to tell that commit from a person's after a crash. */
  committing?: { base: string; tree: string };
  commit?: string;
  committedAt?: string;
  /** The branch's commit before this attempt's. The agent's own commits lie between the two. */
  base?: string;
  /** The commit that was verified, if the branch has since been rewritten. `commit` is then its copy, if it has one. */
  original?: string;
  /** The files that its commits change. */
  files?: string[];
  /** Whether `commit` had left the branch when we last looked. */
  lost?: boolean;
}

/** What an attempt passed. Its commit is made from `tree`, and the report claims nothing beyond this. */
export interface Verification {
  tree: string;
  /** The services of the stack that passed the gate. */
  services: string[];
  checks: string[];
  /** For a proof: the commit that was checked out, and the folders of installed packages that were copied in. */
  commit?: string;
  packages?: string[];
}

/** `claimed` awaits verification. `cut-short` and `throttled` are no fault of the work, and use up no attempt. */
type AttemptOutcome = 'running' | 'claimed' | 'passed' | 'failed' | 'asked' | 'cut-short' | 'throttled';

export interface Failure {
  /** `reported` is the agent's own verdict, and `agent` is an agent that gave none. */
  kind: 'reported' | 'agent' | 'no-change' | 'stack' | 'check' | 'unfit-files' | 'conflict' | 'rejected';
  headline: string;
  output?: string;
  logs?: string;
}

export interface AgentQuestion {
  text: string;
  options: string[];
  recommendation?: string;
}

/** What a waiting run asks of a person. */
export interface Escalation {
  /** Pass it with an answer, to be sure that this is the question answered. */
  id: string;
  kind: 'question' | 'failure' | 'stack-change' | 'protected-work' | 'lost-commit' | 'budget';
  taskId?: string;
  question: string;
  /** Failing output, or a line for each thing to approve. */
  details?: string;
  /** The last is always `stop`, which stands for giving the run up. An agent's own option may have that name too. */
  options: { answer: string; description?: string }[];
  recommendation: string;
}

/** One of an escalation's options, the person's own words, or giving the run up. None is ever read as another. */
export type Answer = { option: string } | { text: string } | { giveUp: true };

export interface AnsweredEscalation extends Pick<Escalation, 'kind' | 'question'> {
  answer: Answer;
  /** The length of the task's `attempts` at the time. */
  afterAttempt: number;
}

/** The options that let the run continue. */
export function choicesOf({ options }: Escalation): Escalation['options'] {
  return options.slice(0, -1);
}

/** `isDriven` is whether a process holds the run's lock. */
export function statusOf({ outcome, error, tasks }: Run, isDriven: boolean): RunStatus {
  if (outcome) return outcome;
  if (tasks.some((task) => task.escalation) && !tasks.some((task) => task.step)) return 'waiting';
  return isDriven && error === undefined ? 'running' : 'interrupted';
}

export function isFinished({ status }: { status: RunStatus }): boolean {
  return status === 'completed' || status === 'failed';
}

export function isDone({ status }: Task): boolean {
  return status === 'completed' || status === 'skipped';
}

export function isParked(task: Task): boolean {
  return task.escalation !== undefined && task.shelf !== undefined;
}

/** All that a run asks. Several tasks may wait for the budget, and that is one question. */
export function escalationsOf({ tasks }: Run): Escalation[] {
  const all = tasks.flatMap((task) => task.escalation ?? []);
  const aboutBudget = all.find(({ kind }) => kind === 'budget');
  return all.filter((escalation) => escalation.kind !== 'budget' || escalation === aboutBudget);
}

/** The escalation that a person sees first, and that an answer is for unless it names another. */
export function escalationOf(run: Run): Escalation | undefined {
  return escalationsOf(run)[0];
}

export function clearProgress(task: Task): void {
  task.step = task.escalation = task.proposedStack = undefined;
  // Whoever resumes a run may have another credential, so it tries at once.
  for (const attempt of task.attempts) delete attempt.retryAt;
}

export function countsAsAttempt({ outcome }: Attempt): boolean {
  return outcome !== 'cut-short' && outcome !== 'throttled';
}

export function nameOf({ id }: Pick<Task, 'id'>): string {
  if (id === PROOF) return 'Proof from scratch';
  if (id === REVIEW) return 'Review';
  return id === SCENARIO ? 'E2E scenario' : `Task ${id}`;
}

/** What a person sees in a table, and may type. */
export function labelOf({ id }: Pick<Task, 'id'>): string {
  if (id === PROOF) return 'Proof';
  if (id === REVIEW) return 'Review';
  return id === SCENARIO ? 'E2E' : id;
}

/** What the latest reviewer found, if anything. */
export function findingsOf({ attempts }: Task): string | undefined {
  const failure = attempts.findLast(
    (attempt) => attempt.role === 'review' && countsAsAttempt(attempt),
  )?.failure;
  return failure?.kind === 'reported' ? failure.output || failure.headline : undefined;
}

export function addWarning(task: Task, warning: string): void {
  task.warnings = [...new Set([...(task.warnings ?? []), warning])];
}

export function allAttempts(run: Run): Attempt[] {
  return run.tasks.flatMap((task) => task.attempts);
}

/** The attempts that made a commit, in the order of the branch. */
export function committedAttempts(
  run: Run,
): { task: Task; attempt: Attempt; base: string; commit: string }[] {
  // Earlier releases had one task at a time, and stored neither `committedAt` nor `base`.
  const timeOf = (attempt: Attempt) => attempt.committedAt ?? attempt.startedAt;
  const all = run.tasks
    .flatMap((task) =>
      task.attempts.flatMap((attempt) => (attempt.commit ? { task, attempt, commit: attempt.commit } : [])),
    )
    .sort((a, b) => timeOf(a.attempt).localeCompare(timeOf(b.attempt)));
  return all.map((one, index) => ({ ...one, base: one.attempt.base ?? all[index - 1]?.commit ?? run.base }));
}
