import { CodingAgentContainer } from '../../agent/container.ts';
import { listServiceContainers } from '../../docker/containers.ts';
import { stopContainers } from '../../docker/stop.ts';
import { diffTreesCommand } from '../../git/checkout.ts';
import { engineOf } from '../../sandbox/sandbox.ts';
import type { Stack } from '../../sandbox/stack/stack.ts';
import { up } from '../../sandbox/up.ts';
import { notice, type Operation } from '../../system/operation.ts';
import { type Ask, aboutStackChange } from '../decide/escalations.ts';
import { allAttempts } from '../runs/cost.ts';
import { currentTask } from '../runs/run.ts';
import { currentFacts } from '../stack/current.ts';
import { stackChanges } from '../stack/facts.ts';
import { staleServices } from '../stack/stale.ts';
import type { Context } from './context.ts';

const STOP_SECONDS = 3;
// Longer output may have lost its start.
const LONGEST_LIST_CHARS = 60_000;

/** Stops a run until a person has seen the change to its stack. */
export class ApprovalNeeded extends Error {
  constructor(readonly ask: Ask) {
    super(ask.question);
  }
}

/** Brings the stack up from the files as they are, which `tree` holds, once its definition is approved. */
export async function applyFiles(context: Context, tree: string, operation: Operation): Promise<void> {
  const { run, sandbox } = context;
  // This runs while Compose reads its files.
  const changed = changedFiles(context, tree).catch(() => undefined);
  context.appliedTree = undefined;
  context.sandbox = await up(sandbox, {
    ...operation,
    // A hook on the host would run the agent's files before anyone has read them.
    hostHooks: allAttempts(run).length === 0 && !run.inheritsAgentWork,
    // Docker's cache knows best what has changed.
    build: true,
    async approve(stack) {
      requireApproval(context, stack);
      await stopServices(stack, staleServices(stack, await changed), operation);
    },
  }).finally(() => changed);
  context.appliedTree = tree;
  if (JSON.stringify(context.sandbox.ports) === JSON.stringify(sandbox.ports)) return;
  // The container's way to each port is laid when it starts.
  await context.agent.stop();
  context.agent = await CodingAgentContainer.start(context.sandbox, context.operation);
}

/** Undefined where that can't be told. It is asked in the container, as on the host git could run the agent's filters. */
async function changedFiles(
  { agent, appliedTree, operation }: Context,
  tree: string,
): Promise<string[] | undefined> {
  if (!appliedTree) return undefined;
  const { status, output } = await agent.exec(diffTreesCommand(appliedTree, tree), {
    signal: operation.signal,
  });
  return status === 0 && output.length < LONGEST_LIST_CHARS ? output.split('\0').filter(Boolean) : undefined;
}

function requireApproval({ run, operation }: Context, stack: Stack): void {
  const facts = currentFacts(stack);
  const changes = stackChanges(run.approvedStack ?? facts, facts);
  if (changes.length > 0 && !run.options.trustStackChanges) {
    run.proposedStack = facts;
    throw new ApprovalNeeded(aboutStackChange(currentTask(run), changes));
  }
  if (changes.length > 0)
    notice(operation, ['Applying trusted changes to the stack:', ...changes].join('\n  '));
  run.approvedStack = facts;
}

/** `up` starts them again in order, so the gate sees the new code whether or not they reload it themselves. */
async function stopServices({ sandbox }: Stack, services: string[], operation: Operation): Promise<void> {
  if (services.length === 0) return;
  const containers = await listServiceContainers(engineOf(sandbox), sandbox.id, operation);
  const ids = containers.filter(({ service }) => services.includes(service)).map(({ id }) => id);
  await stopContainers(engineOf(sandbox), ids, STOP_SECONDS, operation);
}
