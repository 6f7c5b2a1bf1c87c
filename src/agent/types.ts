import type { Operation } from '../system/operation.ts';

/**
 * A started coding agent container, as `CodingAgentContainer.start(sandbox, options)` returns it.
 * It runs one thing at a time, and no process outlives the call that started it.
 */
export interface CodingAgent {
  /** `command` stands for `agent.command`, which reports no cost and no structured output. */
  readonly adapter: 'claude-code' | 'command';
  /** The variables that tell the agent how to reach its stack: `KTRDR_API_URL` and each port's. */
  readonly variables: Readonly<Record<string, string>>;
  readonly git: AgentGit;
  /** Runs a prompt in a new process and conversation. The agent's failure is a result, not an exception. */
  run(prompt: string, options?: AgentRunOptions): Promise<AgentResult>;
  /** Runs a shell command line, or a program with its arguments, in `/workspace`. An abort throws. */
  exec(command: string | readonly string[], options?: AgentExecOptions): Promise<AgentExecResult>;
  /** Collects the agent's commits and removes the container. The branch stays where it is. Safe to repeat. */
  stop(): Promise<void>;
}

/** `signal` cancels the start alone. `onEvent` also gets notices, such as a refused host, until `stop`. */
export interface AgentStartOptions extends Operation {
  /** Check at once that the agent can run: its program is in the image, and Claude Code has a credential. */
  requireAgent?: boolean;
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
   */
  commit(message: string, tree?: string): Promise<string | undefined>;
  /** Like `commit`, but takes only the commits that the agent made itself. */
  advance(): Promise<string | undefined>;
  /** Starts again from the branch as it is now. Files stay; waiting commits go to `refs/ktrdr/rescue/`. */
  sync(): Promise<void>;
}

/** Objects in the project's repository, in the form that its filters store. */
export interface FilesSnapshot {
  commit: string;
  tree: string;
}

export interface AgentExecOptions {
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
  budgetUsd?: number;
  /** A JSON schema for the answer, which then comes as `structured`. */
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
  | 'rate-limited'
  | 'overloaded'
  | 'credential-rejected'
  /** `signal` was aborted. That is a result too, so that what was spent can be recorded. */
  | 'interrupted';

export interface AgentResult {
  outcome: AgentOutcome;
  /** The agent's answer, or for any outcome but `success`, what went wrong. */
  text: string;
  /** The agent's answer to `schema`. The caller validates it. */
  structured?: unknown;
  /** As the agent reports it. Absent where it reported none, as when it ignored our interrupt and was killed. */
  costUsd?: number;
  /** For a run that had to be killed, the count up to then. Absent for `agent.command`. */
  tokens?: AgentTokens;
  turns?: number;
  durationMs: number;
  /** With `rate-limited` or `overloaded`: how long the API asked us to wait, if it said. */
  retryAfterMs?: number;
}

export interface AgentTokens {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
}
