import { CodingAgentContainer } from '../../agent/coding-agent.ts';
import { up } from '../../sandbox/up.ts';
import { KtrdrError } from '../../system/errors.ts';
import { notice, type Operation } from '../../system/operation.ts';
import { allAttempts } from '../record/cost.ts';
import { firstLine } from '../record/format.ts';
import { currentTask } from '../record/run.ts';
import { ApprovalNeeded, requireApproval } from './approval.ts';
import { begin, type Context } from './context.ts';
import { stopStaleServices } from './services.ts';

const OUTPUT_LINES = 100;

/** A run starts only on a stack that is ready. Later, a broken one is for the agent to mend, and for verification to judge. */
export async function openStack(context: Context): Promise<void> {
  const { run, operation } = context;
  const task = currentTask(run);
  // Those steps bring the stack up themselves.
  if (!task || task.discard || task.attempts.at(-1)?.outcome === 'claimed') return;
  begin(context, 'Starting the stack');
  const tree = await context.agent.git.tree();
  if (allAttempts(run).length === 0) return applyFiles(context, tree, operation);
  try {
    const failure = await refreshStack(context, tree);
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

/** Brings the stack in step with the files. Gives the reason where the files are to blame that it can't be. */
export async function refreshStack(
  context: Context,
  tree: string,
): Promise<{ code: string; output: string } | undefined> {
  const { signal, onEvent } = context.operation;
  let printed: string[] = [];
  const quietly: Operation['onEvent'] = (event) => {
    if (event.type === 'output') printed = [...printed.slice(1 - OUTPUT_LINES), event.line];
    else if (event.type === 'notice') onEvent?.(event);
  };
  try {
    await applyFiles(context, tree, { signal, onEvent: quietly });
    return undefined;
  } catch (error) {
    if (!(error instanceof KtrdrError && error.fault === 'files')) throw error;
    return { code: error.code, output: [error.message, '', ...printed].join('\n').trim() };
  }
}

/** Brings the stack up from the files as they are, which `tree` holds, once its definition is approved. */
export async function applyFiles(context: Context, tree: string, operation: Operation): Promise<void> {
  const { run, sandbox, appliedTree } = context;
  context.appliedTree = undefined;
  context.sandbox = await up(sandbox, {
    ...operation,
    // A hook on the host would run the agent's files before anyone has read them.
    hostHooks: allAttempts(run).length === 0 && !run.inheritsAgentWork,
    // Docker's cache knows best what has changed.
    build: true,
    async approve(stack) {
      requireApproval(context, stack);
      await stopStaleServices(context, stack, { from: appliedTree, to: tree });
    },
  });
  context.appliedTree = tree;
  if (JSON.stringify(context.sandbox.ports) === JSON.stringify(sandbox.ports)) return;
  // The container's way to each port is laid when it starts.
  await context.agent.stop();
  context.agent = await CodingAgentContainer.start(context.sandbox, context.operation);
}
