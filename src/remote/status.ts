import type { SandboxStatus } from '../sandbox/status.ts';
import { explain, hasCode, type KtrdrError } from '../system/errors.ts';
import type { Operation } from '../system/operation.ts';
import type { RemoteSandbox } from './find.ts';
import { workerOf } from './record/mirror.ts';
import { call, GLANCE_SECONDS } from './session/call.ts';
import { checkedSandbox } from './transfer/checked.ts';

/** One round trip, with no git. */
export async function remoteSandboxStatus(
  { mirror, sandbox }: RemoteSandbox,
  operation: Operation = {},
): Promise<SandboxStatus> {
  try {
    const options = { ...operation, answerSeconds: GLANCE_SECONDS };
    return checkedSandbox(mirror, await call(workerOf(mirror), 'status', sandbox.id, options));
  } catch (error) {
    if (hasCode(error, 'host-unreachable', 'connection-lost')) return asUnreachable(sandbox, explain(error));
    throw error;
  }
}

export function asUnreachable(sandbox: SandboxStatus, { message, hint }: KtrdrError): SandboxStatus {
  return { ...sandbox, status: 'unreachable', services: [], problem: message, hint };
}
