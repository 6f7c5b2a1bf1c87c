// The JSON that the server sends to the page. Types only, so that the page's bundle has no Node.js code.
import type { SandboxStatus, ServiceStatus } from '../sandbox/status.ts';
import type { Notice } from '../system/operation.ts';

export type { DiffFile, Patch } from '../git/diff.ts';
export type { DiffSection, RunDiff } from '../orchestrator/diff.ts';
export type { AnswerEntry, AttemptEntry, RunDetails, TaskDetails } from '../orchestrator/record/details.ts';
export type { Answer, Escalation } from '../orchestrator/record/run.ts';
export type { RunSummary, TaskSummary } from '../orchestrator/record/summary.ts';
export type { LogLine } from '../sandbox/logs.ts';

export interface SandboxView extends Omit<SandboxStatus, 'services' | 'ports'> {
  services: ServiceView[];
  activity?: Activity;
  /** The id of the latest run that works in it, also if it is that run's fork or proof. */
  run?: string;
}

export interface ServiceView extends ServiceStatus {
  memoryBytes?: number;
  links: PortLink[];
}

/** A published TCP port. One that is known not to speak HTTP has only its `address`. */
export interface PortLink {
  /** `localhost:3001` */
  address: string;
  /** The host name under which the dashboard proxies it. */
  proxyHost?: string;
  isWeb: boolean;
}

/** An `up` or a `down` started from the page. It is kept after it ends, until it is dismissed or the sandbox's state changes. */
export interface Activity {
  verb: 'up' | 'down';
  /** The latest progress. Absent once it has ended. */
  step?: string;
  notices: Notice[];
  error?: Problem;
}

export interface TranscriptPage {
  lines: TranscriptLine[];
  /** The `from` of the next page. */
  next: number;
}

export interface TranscriptLine {
  at: string;
  task?: string;
  kind: 'agent' | 'tool' | 'step' | 'notice' | 'output';
  tool?: string;
  text: string;
}

/** The response to a POST that was carried out. `problem` is of something that should have followed it. */
export interface Accepted {
  problem?: Problem;
}

export interface Problem {
  code?: string;
  message: string;
  hint?: string;
}
