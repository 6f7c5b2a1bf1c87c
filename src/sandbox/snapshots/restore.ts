import { listServiceContainers } from '../../docker/containers.ts';
import { chooseTools } from '../../docker/copy/tools.ts';
import { messageOf } from '../../system/errors.ts';
import type { Operation } from '../../system/operation.ts';
import { notice } from '../../system/operation.ts';
import { applyStack } from '../apply/apply.ts';
import { planChecks } from '../gate/checks.ts';
import { passGate } from '../gate/gate.ts';
import { withEngineChosen } from '../record/engine.ts';
import { engineOf, type Sandbox } from '../record/sandbox.ts';
import { readRecord } from '../record/store.ts';
import { prepareStack } from '../stack/stack.ts';
import { type ApprovalOptions, assertApproved } from '../trust/approval.ts';
import { assertPresent, fill } from './copy-into.ts';
import { surveyTarget } from './find-volumes.ts';
import { matchVolumes } from './layout.ts';
import { reportGaps } from './report.ts';
import type { CopyReport, Snapshot, SnapshotName } from './snapshot.ts';
import { requireSnapshot, snapshotId, withSnapshot } from './store.ts';
import { assertNoCopyLeft, forgetRebuild, withSandboxData } from './unfinished.ts';

/** Approval matters only if containers must be made, as they must for a sandbox that is down. */
export interface RestoreOptions extends SnapshotName, ApprovalOptions, Operation {}

/** Replaces a sandbox's data, all or nothing. What was running runs again. Throws 'snapshot-not-found'. */
export function restoreSnapshot(sandbox: Sandbox, options: RestoreOptions): Promise<Snapshot & CopyReport> {
  return withSandboxData(sandbox, options, (current) =>
    withSnapshot(snapshotId(current, options), options, async () => {
      const snapshot = requireSnapshot(current, options);
      assertNoCopyLeft(current);
      const report = await restore(await withEngineChosen(current, options), snapshot, options);
      forgetRebuild(current);
      reportGaps(report, `snapshot ${snapshot.name}`, options);
      return { ...snapshot, ...report };
    }),
  );
}

async function restore(
  given: Sandbox,
  { name, volumes }: Snapshot,
  options: RestoreOptions,
): Promise<CopyReport> {
  const engine = engineOf(given);
  const supply = { title: `snapshot ${name}`, volumes };
  const approvedStack = async () => assertApproved(await prepareStack(given, options), options);
  const [containers, found] = await Promise.all([
    listServiceContainers(engine, given.id, options),
    surveyTarget(given, options),
    assertPresent(engine, supply, options),
  ]);
  const running = containers
    .filter(({ state }) => ['running', 'paused', 'restarting'].includes(state))
    .map(({ service }) => service);
  // Compose may replace containers, so it is asked for the missing volumes only while nothing runs.
  const lacking = containers.length === 0 || matchVolumes(volumes, found.volumes).onlyInSource.length > 0;
  const made = lacking && running.length === 0 && (await applyStack(await approvedStack(), options));
  const sandbox = made ? made.sandbox : given;
  const target = made ? await surveyTarget(sandbox, options) : found;

  const tools = await chooseTools(engine, target.images, options);
  const onReleased = (held: string[]) => serve(sandbox, held, { ...options, started: true });
  return fill(sandbox, { supply, target, tools, onReleased }, options);
}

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
