// A fork is `create --data-from`.
import { removeResources } from '../../docker/resources.ts';
import { KtrdrError } from '../../system/errors.ts';
import { type Operation, step } from '../../system/operation.ts';
import { applyStack } from '../apply/apply.ts';
import { engineOf, type Sandbox } from '../record/sandbox.ts';
import { readRecord, saveRecord } from '../record/store.ts';
import type { Provisioned } from '../stack/provision.ts';
import { dockerResourcesOf, removeAllButContainers } from '../stack/resources.ts';
import { prepareStack } from '../stack/stack.ts';
import { assertApproved } from '../trust/approval.ts';
import { assertVolumesExist, copyInto } from './copy-into.ts';
import { pausedNote, reportGaps, reportNotCovered, volumeList } from './report.ts';
import { type DataSource, findSource, type SourceQuery } from './sources.ts';
import { assertNoCopyLeft } from './unfinished.ts';

/** Finds a source, and makes sure that it has data on the engine that a new sandbox will use. */
export async function checkSource(query: SourceQuery, operation: Operation): Promise<DataSource> {
  const source = await findSource(query, operation);
  const { title } = source;
  await source.use(async ({ volumes, notCovered }) => {
    if (volumes.length > 0) return assertVolumesExist({}, { title, volumes }, operation);
    reportNotCovered({ notCovered }, operation);
    throw new KtrdrError('no-data', `There are no volumes to copy from ${title}`, {
      hint: 'Start its stack once, or leave out --data-from. Bind mounts and shared volumes are not covered.',
    });
  });
  return source;
}

/** Creates a new sandbox's containers and volumes, and copies the source's data into them. Call it under its lock. */
export async function forkData(
  provisioned: Provisioned,
  source: DataSource,
  operation: Operation,
): Promise<Sandbox> {
  const { title } = source;
  const { sandbox: created } = provisioned;
  assertNoCopyLeft(created);
  // A sandbox that had an engine before may have adopted existing data, which must not be deleted.
  const isNew = !created.engine;
  try {
    // `create` has emitted this stack's notices already.
    const prepared =
      'model' in provisioned ? provisioned : await prepareStack(created, { signal: operation.signal });
    const stack = await applyStack(await assertApproved(prepared, {}), operation);
    const { sandbox } = stack;
    const report = await source.use(async ({ volumes, notCovered }) => {
      await assertVolumesExist(engineOf(sandbox), { title, volumes }, operation);
      const copied = await copyInto(stack, { title, volumes }, operation);
      // The source's mounts are where the data that wasn't copied can be found.
      return notCovered.length > 0 ? { ...copied, notCovered } : copied;
    });
    // The copy's last steps can't be interrupted, and only here can their result be undone.
    operation.signal?.throwIfAborted();
    reportGaps(report, title, operation);
    step(operation, `Copied ${volumeList(report.copied)} from ${title}${pausedNote(report)}`);
    return readRecord(sandbox.id) ?? sandbox;
  } catch (error) {
    // Should this fail, the record keeps its engine, and `prune` finds what is left.
    if (isNew) await removeStack(readRecord(created.id) ?? created).catch(() => {});
    throw error;
  }
}

async function removeStack(sandbox: Sandbox): Promise<void> {
  const resources = await dockerResourcesOf(sandbox, {});
  await removeResources(engineOf(sandbox), 'container', resources.containers);
  await removeAllButContainers(sandbox, resources, {});
  saveRecord({ ...sandbox, engine: undefined });
}
