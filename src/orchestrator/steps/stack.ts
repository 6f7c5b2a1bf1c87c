import { forEachAddedLine } from '../../git/changes.ts';
import { treeOf } from '../../git/commits.ts';
import type { Sandbox } from '../../sandbox/record/sandbox.ts';
import { trustedSettingsOf } from '../../sandbox/record/settings.ts';
import type { Stack } from '../../sandbox/stack/stack.ts';
import { currentFingerprint, pinOf, pinStack, unapprovedChanges } from '../../sandbox/trust/approval.ts';
import { KtrdrError } from '../../system/errors.ts';
import { notice, type Operation } from '../../system/operation.ts';
import { type Ask, aboutStackChange } from '../decide/escalations.ts';
import { outageDelayMs, outageIn, suspectHosts } from '../decide/outage.ts';
import { duration, firstLine } from '../record/format.ts';
import { allAttempts, nameOf, type Task } from '../record/run.ts';
import {
  agentOptions,
  type BranchState,
  beginStep,
  type Context,
  type StackContext,
  timeLimits,
} from './context.ts';
import { stopStaleServices } from './services.ts';
import { restoreData } from './snapshots.ts';
import { wait } from './wait.ts';

const OUTPUT_LINES = 100;

/**
 * The first agent needs a stack that is ready. For later agents, a broken stack is theirs to fix.
 * `from` is for a clean checkout, which gets the data too.
 */
export async function startStack(context: Context, task: Task, from?: BranchState): Promise<void> {
  const { run, operation } = context;
  beginStep(context, task, context.main ? `${nameOf(task)}: starting its stack` : 'Starting the stack');
  const tree = await (from ? treeOf(context.sandbox.gitDir, from.commit) : context.agent.git.tree());
  if (allAttempts(run).length === 0 && !context.main) return applyFiles(context, task, tree, operation);
  try {
    const failure = await refreshStack(context, task, tree, from?.checkpoint);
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

/**
 * Updates the stack from the files, after taking its data back to `data`, if that is given. Returns the failure if
 * the files caused it, waits out an outage, and throws any other.
 */
export async function refreshStack(
  context: Context,
  task: Task,
  tree: string,
  data?: string | null,
): Promise<{ code: string; output: string } | undefined> {
  const { signal, onEvent } = context.operation;
  await noteJobs(context);
  for (let outages = 1; ; outages++) {
    let printed: string[] = [];
    const quietly: Operation['onEvent'] = (event) => {
      if (event.type === 'output') printed = [...printed.slice(1 - OUTPUT_LINES), event.line];
      else if (event.type === 'notice') onEvent?.(event);
    };
    try {
      if (data !== undefined) await restoreIfApproved(context, task, data);
      await applyFiles(context, task, tree, { signal, onEvent: quietly });
      return undefined;
    } catch (error) {
      if (!(error instanceof KtrdrError && error.fault === 'files')) throw error;
      // The message of a failed setup has its output already.
      const output = [error.message, '', ...(error.code === 'setup-failed' ? [] : printed)].join('\n').trim();
      const outage = outageIn({ code: error.code, message: output });
      if (!outage || (await addsOneOf(context, tree, suspectHosts(outage, outages))))
        return { code: error.code, output };
      await waitOut(context, task, outage, outages);
    }
  }
}

/** A host that the uncommitted work brought in is that work's to correct. */
async function addsOneOf({ run, sandbox, agent }: Context, tree: string, hosts: string[]): Promise<boolean> {
  if (hosts.length === 0 || allAttempts(run).length === 0) return false;
  let found = false;
  await forEachAddedLine(sandbox, agent.git.base, tree, (_, line) => {
    found ||= hosts.some((host) => line.includes(host));
  });
  return found;
}

export async function waitOut(context: StackContext, task: Task, line: string, count: number): Promise<void> {
  const outage = firstLine(line);
  const ms = outageDelayMs(count);
  if (ms === undefined) {
    const hint = 'It cost no attempt. Check your network, the registry and Docker.';
    throw new KtrdrError('outage', `A registry or Docker keeps failing: ${outage}`, { hint });
  }
  await wait(context, task, `waiting ${duration(ms)} for a registry or Docker: ${outage}`, ms);
}

/** The work may have changed the Compose files, or an ignored file such as `.env`, so a restore needs approval too. */
export function restoreIfApproved(context: Context, task: Task, name: string | null): Promise<void> {
  return restoreData(context, name, {
    approve: async (stack) => requireApproval(context, task, stack),
    // An older one may be the user's, which the work has only now mounted.
    databasesSince: Date.parse(context.run.startedAt),
  });
}

/**
 * The gate can't tell a slow job that nothing waits for from a worker, unless it has seen it end. A job may still be
 * running when the first agent starts, so we look again until something has passed verification.
 */
export async function noteJobs(context: Context): Promise<void> {
  const { run, sandbox, runtime, applied } = context;
  const attempts = allAttempts(run);
  // A worker that has been stopped may have exited with 0 too.
  if (!applied?.tree || attempts.some(({ outcome }) => outcome === 'passed')) return;
  const ended = await runtime.completedJobs(context, attempts[0]?.startedAt ?? new Date().toISOString());
  const jobs = sandbox.services.filter(({ name, mayBeJob }) => mayBeJob && ended.includes(name));
  run.jobs = [...new Set([...(run.jobs ?? []), ...jobs.map(({ name }) => name)])];
}

/** On the host, an `up` hook would run an agent's files. Without the hook, a broken migration could pass. */
export async function assertHooksCanRun(sandbox: Sandbox): Promise<void> {
  const hook = (await trustedSettingsOf(sandbox)).hooks.up?.find(({ service }) => !service);
  if (!hook) return;
  const message = `The up hook '${hook.run}' runs on this machine, so it can't verify an agent's work`;
  const form = `hooks: { up: { service: ${sandbox.mainService ?? 'NAME'}, run: COMMAND } }`;
  const hint = `Have a service run it, in the main checkout's ktrdr.yaml: ${form}`;
  throw new KtrdrError('hook-untrusted', message, { hint });
}

/** Brings the stack up from the files as they are, which `tree` holds, once its definition is approved. */
async function applyFiles(context: Context, task: Task, tree: string, operation: Operation): Promise<void> {
  const { sandbox, runtime, applied } = context;
  await assertHooksCanRun(sandbox);
  context.applied = {};
  // A service that mounts the folder may need the packages too.
  await context.agent.install({ ...operation, timeoutMs: timeLimits(context.run).timeoutMs });
  context.sandbox = await runtime.up(sandbox, {
    ...operation,
    jobs: context.run.jobs,
    // Docker's build cache skips what hasn't changed.
    build: true,
    async approve(stack) {
      requireApproval(context, task, stack);
      await stopStaleServices(context, stack, { from: applied?.tree, to: tree });
    },
  });
  context.applied = { tree };
  if (JSON.stringify(context.sandbox.ports) === JSON.stringify(sandbox.ports)) return;
  // The agent is told its ports when its container starts, so new ports need a new container.
  await context.agent.stop();
  context.agent = await runtime.startAgent(context.sandbox, agentOptions(context.run, context.operation));
  await context.agent.install({ ...operation, timeoutMs: timeLimits(context.run).timeoutMs });
}

/** Thrown from inside `up` or a restore, to stop a task until a person has reviewed the change to its stack. */
export class ApprovalNeeded extends Error {
  constructor(readonly ask: Ask) {
    super(ask.question);
  }
}

function requireApproval(context: Context, task: Task, stack: Stack): void {
  const { run, operation } = context;
  const changes = unapprovedChanges(stack);
  if (changes.length === 0) return;
  // What is approved in the run's sandbox is approved in its forks and the proof's too.
  const approvals = [
    { approved: run.approvedStack, sandbox: stack.sandbox },
    { approved: pinOf(run.sandbox), sandbox: run.sandbox },
  ];
  const isAnswered = approvals.some(
    ({ approved, sandbox }) => approved && unapprovedChanges(stack, approved, sandbox).length === 0,
  );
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
