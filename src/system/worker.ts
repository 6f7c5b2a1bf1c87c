/** Set for a ktrdr that works for another machine, to that machine's name for this one: `big`, or `cluster/1`. */
export const WORKER_VARIABLE = 'KTRDR_WORKER';

export function servedWorker(): string | undefined {
  return process.env[WORKER_VARIABLE] || undefined;
}

/** The user's name for the host that this process runs on. Null on the user's own machine. */
export function servedHost(): string | null {
  return servedWorker()?.replace(/\/.*/, '') ?? null;
}
