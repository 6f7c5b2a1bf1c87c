// What the server and the page say to each other. Types alone, so the page takes in no Node code.
import type { RunSummary } from '../orchestrator/record/summary.ts';
import type { SandboxStatus, ServiceStatus } from '../sandbox/status.ts';

export type { Escalation } from '../orchestrator/record/run.ts';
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
  /** The name under which the dashboard's own port leads there. */
  proxyHost?: string;
  isWeb: boolean;
}

/** An `up` or a `down` from the page: under way, or ended with something left to read. */
export interface Activity {
  verb: 'up' | 'down';
  /** The latest progress. Absent once it has ended. */
  step?: string;
  notices: Problem[];
  error?: Problem;
}

export interface RunView extends RunSummary {
  /** Whether it is running with no terminal, and so is the page's to pause. */
  inBackground: boolean;
}

export interface Problem {
  code?: string;
  message: string;
  hint?: string;
}
