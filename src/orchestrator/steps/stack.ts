import type { Stack } from '../../sandbox/stack/stack.ts';
import { currentFingerprint, pinStack, unapprovedChanges } from '../../sandbox/trust/approval.ts';
import { KtrdrError } from '../../system/errors.ts';
import { notice, type Operation } from '../../system/operation.ts';
import { type Ask, aboutStackChange } from '../decide/escalations.ts';
import { firstLine } from '../record/format.ts';
import { allAttempts, type Task } from '../record/run.ts';
import { beginStep, type Context } from './context.ts';
import { stopStaleServices } from './services.ts';

const OUTPUT_LINES = 100;

/** The first agent needs a stack that is ready. For later agents, a broken stack is theirs to fix. */
export async function startStack(context: Context, task: Task): Promise<void> {
  const { run, operation } = context;
  beginStep(context, task, 'Starting the stack');
  const tree = await context.agent.git.tree();
  if (allAttempts(run).length === 0) return applyFiles(context, task, tree, operation);
  try {
    const failure = await refreshStack(context, task, tree);
    if (failure)
      notice(operation, {
        code: 'stack-not-ready',
        subject: run.id,
        message: `The stack is not ready: ${firstLine(failure.output)}`,
      });
  } catch (error) {
    if (!(error instanceof ApprovalNeeded) || !task.start) throw error;
    notice(operation, {
      code: 'stack-unapproved',
      subject: run.id,
      message: 'The stack stays as it is, since the unfinished work changes its definition',
    });
  }
}

/** Updates the stack from the files. Returns the failure if the files caused it, and throws any other. */
export async function refreshStack(
  context: Context,
  task: Task,
  tree: string,
): Promise<{ code: string; output: string } | undefined> {
  const { signal, onEvent } = context.operation;
  let printed: string[] = [];
  const quietly: Operation['onEvent'] = (event) => {
    if (event.type === 'output') printed = [...printed.slice(1 - OUTPUT_LINES), event.line];
    else if (event.type === 'notice') onEvent?.(event);
  };
  try {
    await applyFiles(context, task, tree, { signal, onEvent: quietly });
    return undefined;
  } catch (error) {
    if (!(error instanceof KtrdrError && error.fault === 'files')) throw error;
    return { code: error.code, output: [error.message, '', ...printed].join('\n').trim() };
  }
}

/** Brings the stack up from the files as they are, which `tree` holds, once its definition is approved. */
async function applyFiles(context: Context, task: Task, tree: string, operation: Operation): Promise<void> {
  const { sandbox, runtime, applied } = context;
  context.applied = {};
  context.sandbox = await runtime.up(sandbox, {
    ...operation,
    // A hook on the host would run the agent's files before anyone has read them.
    hostHooks: false,
    // Docker's build cache skips what hasn't changed.
    build: true,
    async approve(stack) {
      requireApproval(context, task, stack);
      await stopStaleServices(context, stack, { from: applied?.tree, to: tree });
    },
  });
  context.applied = { tree };
  if (JSON.stringify(context.sandbox.ports) === JSON.stringify(sandbox.ports)) return;
  // Ports are forwarded into the agent's container when it starts, so new ports need a new container.
  await context.agent.stop();
  context.agent = await runtime.startAgent(context.sandbox, context.operation);
}

/** Thrown from inside `up` or a restore, to stop a task until a person has reviewed the change to its stack. */
export class ApprovalNeeded extends Error {
  constructor(readonly ask: Ask) {
    super(ask.question);
  }
}

export function requireApproval(context: Context, task: Task, stack: Stack): void {
  const { run, operation } = context;
  const changes = unapprovedChanges(stack);
  if (changes.length === 0) return;
  const isAnswered = run.approvedStack && unapprovedChanges(stack, run.approvedStack).length === 0;
  if (!isAnswered && !run.options.trustStackChanges) {
    task.proposedStack = currentFingerprint(stack);
    throw new ApprovalNeeded(aboutStackChange(task, changes));
  }
  if (!isAnswered)
    notice(operation, {
      code: 'stack-changes-trusted',
      subject: run.id,
      message: ['Applying trusted changes to the stack:', ...changes].join('\n  '),
    });
  pinStack(stack);
}
