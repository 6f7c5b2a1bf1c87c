import { KtrdrError } from '../system/errors.ts';
import { withLock } from '../system/lock.ts';
import type { Operation } from '../system/operation.ts';
import { readRecord } from './records.ts';
import type { Sandbox } from './sandbox.ts';
import { finishInterruptedCopies } from './snapshots/unfinished.ts';

/** Runs `work` while no other command changes this sandbox, with its record as it then stands. Not re-entrant. */
export function withSandbox<T>(
  sandbox: Sandbox,
  operation: Operation,
  work: (current: Sandbox) => T | Promise<T>,
): Promise<T> {
  return withSandboxLock(sandbox.id, operation, () => work(assertUsable(readRecord(sandbox.id), sandbox)));
}

export function withSandboxLock<T>(id: string, operation: Operation, work: () => T | Promise<T>): Promise<T> {
  return withLock(lockName(id), operation, async () => {
    // The last holder may have died in a copy, with the sandbox's services held.
    await finishInterruptedCopies(operation);
    return work();
  });
}

export function lockName(id: string): string {
  return `sandbox-${id}`;
}

export function assertUsable(current: Sandbox | undefined, { name }: Sandbox): Sandbox {
  if (!current) {
    const hint = `Make it again with 'ktrdr sandbox create ${name}'.`;
    throw new KtrdrError('sandbox-not-found', `Sandbox ${name} has been destroyed`, { hint });
  }
  if (current.pending) {
    const { verb } = current.pending;
    const hint = `Finish it with 'ktrdr sandbox ${verb} ${name}'.`;
    throw new KtrdrError('sandbox-unfinished', `'${verb}' was interrupted for sandbox ${name}`, { hint });
  }
  return current;
}
