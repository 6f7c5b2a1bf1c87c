// A restore without tools. The engine can write into a volume but can't delete from one, so the volumes are
// made anew, and the old data waits in a snapshot of its own until the new data is whole.
import { composeStop } from '../../docker/compose-verbs.ts';
import type { Tools } from '../../docker/copy/tools.ts';
import { COMPOSE_PROJECT } from '../../docker/labels.ts';
import { listResources, removeResources } from '../../docker/resources.ts';
import type { Operation } from '../../system/operation.ts';
import { timestamp } from '../../system/text.ts';
import { applyStack } from '../apply/apply.ts';
import { labelledProjectOf } from '../record/environment.ts';
import { engineOf } from '../record/sandbox.ts';
import type { ApprovedStack } from '../trust/approval.ts';
import { assertPresent, fill, requireMatch, type Supply } from './copy-into.ts';
import { deleteSnapshot } from './delete.ts';
import { surveyTarget } from './find-volumes.ts';
import { type Layout, matchVolumes } from './layout.ts';
import { saveLocked } from './save.ts';
import type { CopyReport } from './snapshot.ts';
import { readSnapshot, snapshotId } from './store.ts';
import { forgetRebuild, readRebuild, recordRebuild } from './unfinished.ts';
import { serve } from './wait-ready.ts';

interface Job {
  supply: Supply;
  target: Layout;
  tools: Tools;
  /** The services to start afterwards. */
  running: string[];
}

export async function rebuild(stack: ApprovedStack, job: Job, operation: Operation): Promise<CopyReport> {
  const { sandbox } = stack;
  const { supply, target, running } = job;
  const { pairs, ...gaps } = requireMatch(supply, target);
  try {
    await composeStop(labelledProjectOf(sandbox), operation);
    await replaceData(stack, job, operation);
  } finally {
    if (!readRebuild(sandbox)) await serve(sandbox, running, { onEvent: operation.onEvent, started: false });
  }
  const held = [...new Set(running)].sort();
  return { copied: pairs.map(({ key }) => key), held, ...gaps, notCovered: target.notCovered };
}

async function replaceData(
  stack: ApprovedStack,
  { supply, tools }: Job,
  operation: Operation,
): Promise<void> {
  const { sandbox } = stack;
  const uninterrupted = { onEvent: operation.onEvent };
  // After an interrupted restore the volumes hold nothing worth keeping, and its fallback is the user's to delete.
  const earlier = readRebuild(sandbox);
  const name = earlier?.fallback ?? `before-restore-${timestamp()}`;
  if (!earlier) await saveLocked(sandbox, { name, signal: operation.signal });
  const old = readSnapshot(snapshotId(sandbox, { name }))?.volumes ?? [];
  const refill = async (data: Supply, during: Operation) => {
    await remake(stack, data, tools, during);
    forgetRebuild(sandbox);
    if (!earlier) await deleteSnapshot(sandbox, { name, ...uninterrupted });
  };

  recordRebuild(sandbox, { fallback: name });
  const untouched = old.filter(({ key }) => !supply.volumes.some((other) => other.key === key));
  try {
    await refill({ ...supply, volumes: [...supply.volumes, ...untouched] }, operation);
  } catch (error) {
    if (old.length > 0 && readRebuild(sandbox))
      await refill({ title: `snapshot ${name}`, volumes: old }, uninterrupted);
    throw error;
  }
}

/** Like `fill`, but into volumes that are made anew. The old data is gone, whatever happens next. */
export async function remake(
  stack: ApprovedStack,
  supply: Supply,
  tools: Tools,
  operation: Operation,
): Promise<CopyReport> {
  const engine = engineOf(stack.sandbox);
  await assertPresent(engine, supply, operation);
  const { pairs } = matchVolumes(supply.volumes, (await surveyTarget(stack.sandbox, operation)).volumes);
  // Only Compose's: an agent may be at work in another of the sandbox's containers.
  const ofStack = { [COMPOSE_PROJECT]: stack.sandbox.id };
  await removeResources(engine, 'container', await listResources(engine, 'container', ofStack, operation));
  await removeResources(
    engine,
    'volume',
    pairs.map(({ to }) => to),
  );
  const { sandbox } = await applyStack(stack, operation);
  return fill(sandbox, { supply, target: await surveyTarget(sandbox, operation), tools }, operation);
}
