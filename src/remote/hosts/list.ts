import { explain } from '../../system/errors.ts';
import type { Operation } from '../../system/operation.ts';
import type { Room } from '../on-host/machine.ts';
import { allHosts, type Host, type Worker, workerName, workersOf } from '../record/host.ts';
import { allMirrors } from '../record/mirror.ts';
import { call, GLANCE_SECONDS } from '../session/call.ts';

export interface HostStatus {
  name: string;
  url: string;
  status: 'ready' | 'partial' | 'unreachable' | 'stopped';
  /** As last seen. */
  sandboxes: number;
  workers: WorkerStatus[];
}

/** One that doesn't answer has a `problem` in place of the figures. */
export type WorkerStatus = { name: string; problem?: string } & Partial<Room>;

/** Asks all hosts at once. One that doesn't answer within seconds is listed as that. */
export function listHosts(operation: Operation = {}): Promise<HostStatus[]> {
  return Promise.all(allHosts().map((host) => hostStatus(host, operation, GLANCE_SECONDS)));
}

export async function hostStatus(
  host: Host,
  { signal }: Operation,
  answerSeconds?: number,
): Promise<HostStatus> {
  const ask = async (worker: Worker): Promise<WorkerStatus> => {
    const name = workerName(worker);
    try {
      const { freeMemory, runs } = await call(worker, 'room', null, { signal, answerSeconds });
      return { name, freeMemory: Number(freeMemory), runs: Number(runs) };
    } catch (error) {
      signal?.throwIfAborted();
      return { name, problem: explain(error).message };
    }
  };
  const workers = await Promise.all(workersOf(host).map(ask));
  const silent = workers.filter(({ problem }) => problem).length;
  const reach = silent === 0 ? 'ready' : silent < workers.length ? 'partial' : 'unreachable';
  const sandboxes = allMirrors([host]).flatMap((mirror) => mirror.sandboxes).length;
  return { name: host.name, url: host.url, status: host.stopped ? 'stopped' : reach, sandboxes, workers };
}
