// Which of a host's workers gets new work.
import { explain } from '../system/errors.ts';
import { notice, type Operation } from '../system/operation.ts';
import type { Room } from './on-host/machine.ts';
import { type Host, type Worker, workersOf } from './record/host.ts';
import { allMirrors } from './record/mirror.ts';
import { call } from './session/call.ts';

export interface Candidate extends Room {
  worker: Worker;
}

/** The workers that answer. Throws if none does. */
export async function measureWorkers(host: Host, operation: Operation): Promise<[Candidate, ...Candidate[]]> {
  const workers = workersOf(host);
  if (workers.length === 1) return [{ worker: { host, index: 0 }, freeMemory: 0, runs: 0 }];
  const { signal } = operation;
  const answers = await Promise.allSettled(
    workers.map(async (worker) => ({ ...(await call(worker, 'room', null, { signal })), worker })),
  );
  const [first, ...others] = answers.flatMap((answer) => (answer.status === 'fulfilled' ? answer.value : []));
  for (const answer of answers) {
    if (answer.status === 'fulfilled') continue;
    if (!first) throw answer.reason;
    const { code, message } = explain(answer.reason);
    notice(operation, { code, subject: host.name, message: `${message}. It gets no new work` });
  }
  return [first as Candidate, ...others];
}

/**
 * The one with the most free memory for each run or sandbox that `load` counts, the new one included. Memory alone won't
 * do: a run takes its memory only later, and pods on one node all report the same.
 */
export function roomiest<T extends Room>(candidates: readonly [T, ...T[]], load = ({ runs }: T) => runs): T {
  const share = (candidate: T) => candidate.freeMemory / (load(candidate) + 1);
  return candidates.reduce((best, next) => (share(next) > share(best) ? next : best));
}

/** As last seen. */
export function sandboxCount({ worker }: Candidate): number {
  const mirrors = allMirrors([worker.host]).filter((mirror) => mirror.worker === worker.index);
  return mirrors.flatMap(({ sandboxes }) => sandboxes).length;
}
