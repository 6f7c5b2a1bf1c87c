import type { RunResult } from '../../system/process.ts';
import type { AgentResult, AgentRunOptions, CodingAgent } from '../types.ts';

/** How to start one kind of agent, and how to read its output. */
export interface Adapter {
  name: CodingAgent['adapter'];
  /** What the image must have. */
  program: string;
  /** The prompt goes to its stdin. */
  argv(options: AgentRunOptions): string[];
  listen(emit: NonNullable<AgentRunOptions['onEvent']>): Listener;
}

/** Follows one run's output. */
export interface Listener {
  /** `answered`: it has printed its result and should now exit. `failed`: it is still running, but can't succeed. */
  readonly state: 'working' | 'answered' | 'failed';
  stdout(line: string): void;
  stderr(line: string): void;
  report(exit: RunResult): Report;
}

export type Report = Omit<AgentResult, 'durationMs' | 'retryAfterMs'>;

/** An event of an agent's output is one line, and may contain a large file. */
export const MAX_LINE_CHARS = 8 * 1024 * 1024;
const SHOWN_CHARS = 2000;

/** Text short enough to show as progress. */
export function clip(text: string, limit = SHOWN_CHARS): string {
  return text.length > limit ? `${text.slice(0, limit)}…` : text;
}
