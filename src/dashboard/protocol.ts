// The JSON that the server sends to the page. Types only, so that the page's bundle has no Node.js code.
import type { RunSummary } from '../orchestrator/record/summary.ts';
import type { SandboxStatus, ServiceStatus } from '../sandbox/status.ts';
import type { Notice } from '../system/operation.ts';

export type { Answer, Escalation } from '../orchestrator/record/run.ts';
export type { TaskSummary } from '../orchestrator/record/summary.ts';
export type { LogLine } from '../sandbox/logs.ts';

export interface SandboxView extends Omit<SandboxStatus, 'services' | 'ports'> {
  services: ServiceView[];
  activity?: Activity;
}

export interface ServiceView extends ServiceStatus {
  memoryBytes?: number;
  links: Link[];
}

/** A published TCP port. One that is known not to speak HTTP has only its `address`. */
export interface Link {
  /** `localhost:3001` */
  address: string;
  /** The host name under which the dashboard proxies it. */
  proxyHost?: string;
  isWeb: boolean;
}

/** An `up` or a `down` started from the page. It is kept after it ends, until the user dismisses it. */
export interface Activity {
  verb: 'up' | 'down';
  /** The latest progress. Absent once it has ended. */
  step?: string;
  notices: Notice[];
  error?: Problem;
}

export interface RunView extends RunSummary {
  /** Whether it is running without a terminal. Only such a run can be paused from the page. */
  inBackground: boolean;
}

export interface Problem {
  code?: string;
  message: string;
  hint?: string;
}
