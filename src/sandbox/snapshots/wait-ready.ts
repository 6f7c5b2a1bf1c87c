import { messageOf } from '../../system/errors.ts';
import { notice, type Operation } from '../../system/operation.ts';
import { planChecks } from '../gate/checks.ts';
import { passGate } from '../gate/gate.ts';
import type { Sandbox } from '../record/sandbox.ts';
import { readRecord } from '../record/store.ts';
import { prepareStack } from '../stack/stack.ts';
import { type ApprovalOptions, assertApproved } from '../trust/approval.ts';

/** Takes some services through the gate. No job or hook runs, as it might change the data. A failure is a notice. */
export async function serve(
  sandbox: Sandbox,
  names: readonly string[],
  options: ApprovalOptions & Operation & { started: boolean },
): Promise<void> {
  if (names.length === 0) return;
  try {
    const stack = await assertApproved(
      await prepareStack(readRecord(sandbox.id) ?? sandbox, { signal: options.signal }),
      options,
    );
    const services = stack.sandbox.services.filter(({ name }) => names.includes(name));
    const gate = { ...options, checks: planChecks(stack) };
    await passGate({ ...stack, sandbox: { ...stack.sandbox, services } }, gate);
  } catch (error) {
    options.signal?.throwIfAborted();
    notice(options, {
      code: 'stack-not-ready',
      subject: sandbox.name,
      message: `The data is in place, but the stack may not be ready. ${messageOf(error)}`,
      hint: "Run 'ktrdr sandbox up'.",
    });
  }
}
