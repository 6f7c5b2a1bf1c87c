import { runHooks } from '../../sandbox/apply/hooks.ts';
import type { Sandbox } from '../../sandbox/record/sandbox.ts';
import { maskAll, secretMask } from '../../sandbox/trust/secrets/mask.ts';
import { messageOf } from '../../system/errors.ts';
import { notice, type Operation } from '../../system/operation.ts';
import type { RunSummary } from '../record/summary.ts';

const NOTIFY_TIMEOUT_MS = 60_000;

/** Runs the `notify` hook. Its failure is only a notice. */
export async function notify(
  sandbox: Sandbox,
  event: RunSummary['status'] | 'delayed',
  run: RunSummary,
  operation: Operation,
): Promise<void> {
  const input = `${JSON.stringify({ event, run: maskAll(run, secretMask(sandbox)) })}\n`;
  const signal = AbortSignal.timeout(NOTIFY_TIMEOUT_MS);
  await runHooks(sandbox, 'notify', { onEvent: operation.onEvent, signal, input }).catch((error: unknown) => {
    const message = `No notification was sent: ${messageOf(error)}`;
    notice(operation, { code: 'clean-up-failed', subject: run.id, message });
  });
}
