import { listServiceContainers } from '../../docker/containers.ts';
import { messageOf } from '../../system/errors.ts';
import { notice, type Operation } from '../../system/operation.ts';
import { applyStack } from '../apply/apply.ts';
import { planChecks } from '../gate/checks.ts';
import { passGate } from '../gate/gate.ts';
import { withEngineChosen } from '../record/engine.ts';
import { engineOf, type Sandbox } from '../record/sandbox.ts';
import { prepareStack } from '../stack/stack.ts';
import { type ApprovalOptions, type ApprovedStack, assertApproved } from '../trust/approval.ts';
import { assertVolumesExist, copyInto } from './copy-into.ts';
import { findSandboxVolumes, matchVolumes } from './find-volumes.ts';
import { reportGaps } from './report.ts';
import type { CopyReport, Snapshot, SnapshotName } from './snapshot.ts';
import { requireSnapshot, snapshotId, withSnapshot } from './store.ts';
import { assertNoCopyLeft, fallbackSnapshot, forgetRebuild, withSandboxData } from './unfinished.ts';

export interface RestoreOptions extends SnapshotName, ApprovalOptions, Operation {}

/** Replaces a sandbox's data, all or nothing. What was running runs again. Throws 'snapshot-not-found'. */
export function restoreSnapshot(sandbox: Sandbox, options: RestoreOptions): Promise<Snapshot & CopyReport> {
  return withSandboxData(sandbox, options, (current) =>
    withSnapshot(snapshotId(current, options), options, async () => {
      const snapshot = requireSnapshot(current, options);
      const source = {
        title: `snapshot ${snapshot.name}`,
        volumes: snapshot.volumes,
        leftOut: snapshot.leftOut,
      };
      assertNoCopyLeft(current);
      const prepared = await prepareStack(await withEngineChosen(current, options), options);
      const approved = await assertApproved(prepared, options);
      await assertVolumesExist(engineOf(approved.sandbox), source, options);
      const stack = await createMissingVolumes(approved, snapshot, options);

      const report = await copyInto(stack, source, options);
      if (report.onlyInSandbox.length === 0 || snapshot.name === fallbackSnapshot(current))
        forgetRebuild(current);
      if (report.held.length > 0) await waitUntilReady(stack, report.held, options);
      reportGaps(report, source.title, options);
      return { ...snapshot, ...report };
    }),
  );
}

/** Compose may replace containers, so it is asked only while none runs. */
async function createMissingVolumes(
  stack: ApprovedStack,
  snapshot: Snapshot,
  operation: Operation,
): Promise<ApprovedStack> {
  const { sandbox } = stack;
  const containers = await listServiceContainers(engineOf(sandbox), sandbox.id, operation);
  if (containers.some(({ state }) => ['running', 'paused', 'restarting'].includes(state))) return stack;
  const { volumes } = await findSandboxVolumes(sandbox, operation);
  const hasAll = containers.length > 0 && matchVolumes(snapshot.volumes, volumes).onlyInSource.length === 0;
  return hasAll ? stack : applyStack(stack, { signal: operation.signal, onEvent: operation.onEvent });
}

/** Takes the restarted services through the gate. No job or hook runs, as it might change the data. */
async function waitUntilReady(stack: ApprovedStack, names: string[], operation: Operation): Promise<void> {
  const services = stack.sandbox.services.filter(({ name }) => names.includes(name));
  try {
    const gate = { ...operation, checks: planChecks(stack), started: true };
    await passGate({ ...stack, sandbox: { ...stack.sandbox, services } }, gate);
  } catch (error) {
    operation.signal?.throwIfAborted();
    notice(operation, {
      code: 'stack-not-ready',
      subject: stack.sandbox.name,
      message: `The data is in place, but the stack may not be ready. ${messageOf(error)}`,
      hint: "Run 'ktrdr sandbox up'.",
    });
  }
}
