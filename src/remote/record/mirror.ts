import type { RunSummary } from '../../orchestrator/record/summary.ts';
import type { SandboxStatus } from '../../sandbox/status.ts';
import { listFolder } from '../../system/files.ts';
import { withLock } from '../../system/lock.ts';
import type { Operation } from '../../system/operation.ts';
import { readState, writeState } from '../../system/state-file.ts';
import { allHosts, findHost, hostPath, type Worker } from './host.ts';

const VERSION = 1;

/** A project's copy on a worker, which is the main checkout of its sandboxes there, and what we last saw of it. */
export interface Mirror {
  /** Names its folder on the worker. */
  key: string;
  host: string;
  worker: number;
  project: string;
  /** The repository on this machine. */
  commonDir: string;
  mainPath?: string;
  /** Whether it gets real secrets. Untrusted sandboxes are made from another mirror, which never does. */
  trusted: boolean;
  /** For each branch, the last commit that both sides had it at. */
  agreed: Record<string, string>;
  /** The only branches that the worker may move here. */
  granted: string[];
  /** The worker may also create `STEM-...`, as a run does when its branch's name is taken. */
  stems: string[];
  /** The plans that were sent, by their path in the mirror's folder. */
  plans: Record<string, SentPlan>;
  /** The ignored files that were sent, so that one that is deleted here is deleted there. */
  ignored: string[];
  sandboxes: SandboxStatus[];
  runs: RunSummary[];
}

export interface SentPlan {
  file: string;
  checkout?: string;
}

export function allMirrors(hosts = allHosts()): Mirror[] {
  return hosts.flatMap(({ name }) =>
    listFolder(hostPath(name, 'mirrors')).flatMap((file) => {
      const key = /^(\w+)\.json$/.exec(file)?.[1];
      return (key && readMirror({ host: name, key })) || [];
    }),
  );
}

export function readMirror(mirror: Pick<Mirror, 'host' | 'key'>): Mirror | undefined {
  return readState<Mirror>(mirrorFile(mirror), VERSION);
}

/** Runs `change` on the current record under its lock, and saves what that leaves, also after a failure. */
export function updateMirror<T>(
  mirror: Mirror,
  operation: Operation,
  change: (current: Mirror) => T | Promise<T>,
): Promise<T> {
  return withLock(`mirror-${mirror.key}`, operation, async () => {
    const saved = readMirror(mirror);
    const current = structuredClone(saved ?? mirror);
    try {
      return await change(current);
    } finally {
      if (JSON.stringify(current) !== JSON.stringify(saved)) writeState(mirrorFile(mirror), VERSION, current);
    }
  });
}

export function workerOf({ host, worker }: Mirror): Worker {
  return { host: findHost(host), index: worker };
}

export function mirrorFile({ host, key }: Pick<Mirror, 'host' | 'key'>): string {
  return hostPath(host, 'mirrors', `${key}.json`);
}
