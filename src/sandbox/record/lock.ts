import { KtrdrError } from '../../system/errors.ts';
import { lockHolder, withLock } from '../../system/lock.ts';
import type { Operation } from '../../system/operation.ts';
import type { Sandbox } from './sandbox.ts';
import { readRecord } from './store.ts';

/** The variable that tells a hook the pid of the ktrdr process that runs it. */
export const HOOK_CALLER = 'KTRDR_HOOK_CALLER';

/** Runs `work` under the sandbox's lock, with its freshly read record. Not re-entrant. */
export function withSandbox<T>(
  sandbox: Sandbox,
  operation: Operation,
  work: (current: Sandbox) => T | Promise<T>,
): Promise<T> {
  return withSandboxLock(sandbox.id, operation, () => work(assertUsable(readRecord(sandbox.id), sandbox)));
}

export function withSandboxLock<T>(id: string, operation: Operation, work: () => T | Promise<T>): Promise<T> {
  if (!isLockedByCaller(id)) return withLock(lockName(id), operation, work);
  const message = `A hook can't change ${id} while the command that runs the hook is at work on it`;
  const hint = "In a hook, use 'ktrdr sandbox exec', 'run', 'env' or 'status', or plain 'docker compose'.";
  return Promise.reject(new KtrdrError('hook-deadlock', message, { hint }));
}

/** Whether a command holds the sandbox's lock now. */
export function isBusy(id: string): boolean {
  return lockHolder(lockName(id)) !== undefined;
}

/** Whether this process is a hook of the lock's holder. That command waits for the hook, so locking would deadlock. */
export function isLockedByCaller(id: string): boolean {
  const caller = process.env[HOOK_CALLER];
  return caller !== undefined && lockHolder(lockName(id)) === Number(caller);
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
    const hint = `Finish it with 'ktrdr sandbox ${verb} ${verb === 'init' ? '--name ' : ''}${name}'.`;
    throw new KtrdrError('sandbox-unfinished', `'${verb}' was interrupted for sandbox ${name}`, { hint });
  }
  return current;
}
