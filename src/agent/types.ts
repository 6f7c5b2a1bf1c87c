import type { AgentKindName } from '../project/agent-kinds.ts';
import type { Operation } from '../system/operation.ts';

/**
 * A started coding agent container, as `CodingAgentContainer.start(sandbox, options)` returns it.
 * It runs one thing at a time, and no process outlives the call that started it.
 */
export interface CodingAgent {
  /** The agent's folder in `kinds/`, such as `codex`. `command` stands for `agent.command`. */
  readonly adapter: string;
  /** The variables that tell the agent how to reach its stack: `KTRDR_API_URL` and each port's. */
  readonly variables: Readonly<Record<string, string>>;
  readonly git: AgentGit;
  /** Runs a prompt in a new process and conversation. The agent's failure is a result, not an exception. */
  run(prompt: string, options?: AgentRunOptions): Promise<AgentResult>;
  /** Runs a shell command line, or a program with its arguments, in `/workspace`. An abort throws. */
  exec(command: string | readonly string[], options?: AgentExecOptions): Promise<AgentExecResult>;
  /** Runs `agent.setup`, unless it has passed since the package files last changed. Throws `setup-failed`. */
  install(options?: Operation & Pick<AgentExecOptions, 'timeoutMs'>): Promise<void>;
  /** Collects the agent's commits and removes the container. The branch stays where it is. Safe to repeat. */
  stop(): Promise<void>;
}

/** `signal` cancels the start alone. `onEvent` also gets notices, such as a refused host, until `stop`. A budget holds until the first run. */
export interface AgentStartOptions
  extends Operation,
    Pick<AgentRunOptions, 'budgetUsd' | 'tokenBudget' | 'onSpending'> {
  /** Overrides `agent.kind` and `agent.command`. */
  agent?: AgentKindName;
  /** Check at once that the agent can run: its program is in the image, and it has a credential. */
  requireAgent?: boolean;
  /** Leaves a trusted sandbox trusted, with its real secrets. Only for the user's own commands: `run` then throws. */
  keepTrust?: boolean;
}

/**
 * The agent commits into a private git folder, which outlives a crash. Its commits are collected into
 * `refs/ktrdr/agent/<id>`, and reach the sandbox's branch only through `commit` or `advance`.
 * A new container continues from commits that are still waiting, unless the branch has moved since.
 */
export interface AgentGit {
  /** The commit of the sandbox's branch that the agent builds on. */
  readonly base: string;
  /** The id of the tree that `commit` would record now. It changes when any file that git doesn't ignore does. */
  tree(): Promise<string>;
  /** Copies the files as they are to the host, as a commit on top of the agent's own. No branch moves. */
  snapshot(): Promise<FilesSnapshot>;
  /**
   * Commits `tree`, or else the files as they are, on top of the agent's own commits, and advances the branch.
   * Returns the branch's new commit, or undefined when there was nothing to add. Throws `branch-moved`.
   * With `squash`, or where git signs commits, the agent's own are left out, and the work becomes one commit.
   */
  commit(message: string, tree?: string, options?: { squash?: boolean }): Promise<string | undefined>;
  /** Like `commit`, but takes only the commits that the agent made itself. */
  advance(): Promise<string | undefined>;
  /** Starts again from the branch as it is now. Files stay; waiting commits go to `refs/ktrdr/rescue/`, or with `discard`, nowhere. */
  sync(options?: { discard?: boolean }): Promise<void>;
}

/** Objects in the project's repository, in the form that its filters store. */
export interface FilesSnapshot {
  commit: string;
  tree: string;
}

export interface AgentExecOptions {
  /** Runs it in this service instead, in the service's working folder. */
  service?: string;
  signal?: AbortSignal;
  timeoutMs?: number;
  input?: string;
  onLine?: (line: string) => void;
}

export interface AgentExecResult {
  status: number;
  /** The end of stdout and stderr together, at most 64 KiB. */
  output: string;
  timedOut: boolean;
}

export type AgentEvent =
  /** A tool call, such as `Bash` with its command line. */
  | { type: 'agent-tool'; tool: string; detail: string }
  /** What the agent says as it works, or a line that `agent.command` prints. */
  | { type: 'agent-text'; text: string };

export interface AgentRunOptions extends Operation<AgentEvent> {
  model?: string;
  maxTurns?: number;
  /** Calls are refused once this much is spent. It also holds for `exec`, until the next run. */
  budgetUsd?: number;
  /** The same in tokens: all that go in, cached or not, and all that come out. */
  tokenBudget?: number;
  /** Gets the total so far after each call to a model, so that a crash loses none of it. */
  onSpending?: (spent: AgentSpending) => void;
  /** A JSON schema for the answer, which then comes as `structured`. Not every agent supports it. */
  schema?: object;
  /** The limit for the whole run. None by default. */
  timeoutMs?: number;
  /** The limit for a stretch with no output and no traffic from the model. None by default. */
  idleTimeoutMs?: number;
  /** The agent's raw output is appended to this file. */
  transcriptPath?: string;
}

export type AgentOutcome =
  | 'success'
  | 'error'
  | 'max-turns'
  | 'budget'
  | 'timeout'
  | 'silence'
  /** These two may pass with time. An API that has answered and then can't be reached is `overloaded`. */
  | 'rate-limited'
  | 'overloaded'
  /** These five last until a person acts. An `api-unreachable` address has never answered this container. */
  | 'credential-rejected'
  | 'spending-cap'
  | 'api-unreachable'
  | 'certificate-error'
  | 'price-unknown'
  /** `signal` was aborted. That is a result too, so that what was spent can be recorded. */
  | 'interrupted';

export interface AgentResult extends AgentSpending {
  /** `success` means that the agent ended by itself, with no error. Whether it did the work is in `verdict`. */
  outcome: AgentOutcome;
  /** The agent's answer, or for any outcome but `success`, what went wrong. */
  text: string;
  /** With an outcome that lasts until a person acts: what they can do. */
  hint?: string;
  /** What the agent last said with `stack verdict`. */
  verdict?: AgentVerdict;
  /** The agent's answer to `schema`. The caller validates it. */
  structured?: unknown;
  turns?: number;
  durationMs: number;
  /** With `rate-limited` or `overloaded`: how long the API asked us to wait, if it said. */
  retryAfterMs?: number;
}

export interface AgentVerdict {
  status: 'completed' | 'failed' | 'question';
  /** The summary, the reason or the question. */
  text: string;
  /** For a question: the answers that the agent sees, and the one that it would choose. */
  options?: string[];
  recommendation?: string;
}

/** What the gateway counted, whichever process called. Absent if no model was called. */
export interface AgentSpending {
  /** Also absent if no model had a known price. */
  costUsd?: number;
  tokens?: AgentTokens;
  /** Some response gave no count, or some model has no known price. */
  estimated?: boolean;
}

export interface AgentTokens {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
}
