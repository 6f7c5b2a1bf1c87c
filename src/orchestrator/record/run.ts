import type { AgentTokens } from '../../agent/types.ts';
import type { Sandbox } from '../../sandbox/record/sandbox.ts';
import type { StackFingerprint } from '../../sandbox/trust/fingerprint.ts';

/** All that is known about a run. It is saved after every step, and the next step follows from it alone. */
export interface Run {
  id: string;
  status: RunStatus;
  startedAt: string;
  updatedAt: string;
  /** What is happening now, for a person. */
  step?: string;
  /** Why the run was cut short, unless a person did that. */
  error?: string;
  plan: { path: string; title: string };
  /** `createdAt` tells the sandbox from a later one of the same name. */
  sandbox: Pick<Sandbox, 'id' | 'name' | 'project' | 'path' | 'commonDir' | 'createdAt'>;
  branch: string;
  /** The commit that the run started from. */
  base: string;
  options: RunOptions;
  /** `checks:`, as last read. */
  checks: string[];
  /** In the order of their turn. The E2E scenario is the last, with the id `SCENARIO`. */
  tasks: Task[];
  /** Whether the folder may hold an earlier agent's files, ignored or committed. */
  inheritsAgentWork?: boolean;
  escalation?: Escalation;
  approvedStack?: StackFingerprint;
  /** The stack that a `stack-change` escalation asks about. */
  proposedStack?: StackFingerprint;
}

/** `interrupted` and `waiting` runs can be resumed. `failed` is a run that was given up. */
export type RunStatus = 'running' | 'waiting' | 'interrupted' | 'completed' | 'failed';

export interface RunOptions {
  /** The most that all attempts together may cost, in US dollars. */
  budgetUsd?: number;
  model?: string;
  maxTurns?: number;
  /** The limit for one attempt, and for one check. */
  taskTimeoutSeconds?: number;
  /** The limit for a stretch in which the agent shows no sign of life. */
  idleTimeoutSeconds?: number;
  /** Apply changes to the stack without asking. */
  trustStackChanges?: boolean;
  /** Save the stack's data before each task, so that starting over takes it back too. */
  checkpointData?: boolean;
}

/** No task of a plan can have this id. */
export const SCENARIO = 'E2E-scenario';

export interface Task {
  id: string;
  title: string;
  status: 'pending' | 'running' | 'completed' | 'skipped' | 'failed';
  attempts: Attempt[];
  /** Where the uncommitted work began: the branch's commit, and the tree of the files. */
  start?: { commit: string; tree: string };
  /** Whether the run's checkpoint holds the data from that moment. */
  checkpointed?: boolean;
  /** Set from a person's choice to drop the work until that is done. */
  discard?: 'start-over' | 'skip';
  /** The refs that hold discarded work. */
  rescued: string[];
}

/** One agent, from its start to the verdict on its work. */
export interface Attempt {
  role: 'task' | 'scenario' | 'fix';
  outcome: AttemptOutcome;
  startedAt: string;
  /** The agent's time and the verification's. */
  durationMs: number;
  costUsd: number;
  /** The agent reported no cost, so it was worked out from the tokens. */
  estimated?: boolean;
  tokens?: AgentTokens;
  summary?: string;
  /** The tree of the files that it left. */
  tree?: string;
  failure?: Failure;
  question?: AgentQuestion;
  /** With `throttled`: when to try again. */
  retryAt?: string;
  /** What a person said after it. The count of failures starts again from here. */
  answer?: string;
  /** A person said to take the files as they are, even with no change. */
  accepted?: boolean;
  commit?: string;
}

/** `claimed` awaits verification. `cut-short` and `throttled` are no fault of the work, and use up no attempt. */
export type AttemptOutcome =
  'running' | 'claimed' | 'passed' | 'failed' | 'asked' | 'cut-short' | 'throttled';

export interface Failure {
  /** `reported` is the agent's own verdict, and `agent` is an agent that gave none. */
  kind: 'reported' | 'agent' | 'no-change' | 'stack' | 'check';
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
  kind: 'question' | 'failure' | 'stack-change' | 'budget';
  taskId?: string;
  question: string;
  /** Failing output, or the changes to the stack. */
  details?: string;
  /** An answer may be one of these, its number counted from 1, or for a question or a failure, any text. */
  options: { answer: string; description?: string }[];
  recommendation: string;
}

export function isFinished({ status }: Pick<Run, 'status'>): boolean {
  return status === 'completed' || status === 'failed';
}

export function currentTask(run: Run): Task | undefined {
  return run.tasks.find(({ status }) => status === 'pending' || status === 'running');
}

export function countsAsAttempt({ outcome }: Attempt): boolean {
  return outcome !== 'cut-short' && outcome !== 'throttled';
}

export function nameOf({ id }: Pick<Task, 'id'>): string {
  return id === SCENARIO ? 'E2E scenario' : `Task ${id}`;
}
