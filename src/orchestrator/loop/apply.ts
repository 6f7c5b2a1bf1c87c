import { CodingAgentContainer } from '../../agent/container.ts';
import { up } from '../../sandbox/up.ts';
import type { Operation } from '../../system/operation.ts';
import { allAttempts } from '../runs/cost.ts';
import { requireApproval } from './approval.ts';
import type { Context } from './context.ts';
import { stopStaleServices } from './stale.ts';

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
