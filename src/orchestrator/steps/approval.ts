import type { Stack } from '../../sandbox/stack/stack.ts';
import { currentFingerprint, pinStack } from '../../sandbox/trust/approval.ts';
import { stackChanges } from '../../sandbox/trust/fingerprint.ts';
import { notice } from '../../system/operation.ts';
import { type Ask, aboutStackChange } from '../decide/escalations.ts';
import { allAttempts } from '../record/cost.ts';
import { currentTask } from '../record/run.ts';
import type { Context } from './context.ts';

/** Stops a run until a person has seen the change to its stack. */
export class ApprovalNeeded extends Error {
  constructor(readonly ask: Ask) {
    super(ask.question);
  }
}

export function requireApproval(context: Context, stack: Stack): void {
  const { run, operation } = context;
  const facts = currentFingerprint(stack);
  const changes = stackChanges(run.approvedStack ?? facts, facts);
  if (changes.length > 0 && !run.options.trustStackChanges) {
    run.proposedStack = facts;
    throw new ApprovalNeeded(aboutStackChange(currentTask(run), changes));
  }
  if (changes.length > 0)
    notice(operation, {
      code: 'stack-changes-trusted',
      subject: run.id,
      message: ['Applying trusted changes to the stack:', ...changes].join('\n  '),
    });
  run.approvedStack = facts;
  pinApproved(context);
}

/** Once the run has had an agent, no other command applies a stack that the run wouldn't. */
export function pinApproved({ run, sandbox }: Context): void {
  if (run.approvedStack && allAttempts(run).length > 0)
    pinStack(sandbox, { run: run.id, facts: run.approvedStack });
}
