// A restore without tools. The engine can write into a volume but can't delete from one, so the volumes are
// made anew, and the old data waits in a snapshot of its own until the new data is whole.
import { rmSync } from 'node:fs';
import { compose } from '../../docker/compose.ts';
import type { Tools } from '../../docker/copy/tools.ts';
import { removeResources } from '../../docker/resources.ts';
import { notice, type Operation } from '../../system/operation.ts';
import { writeState } from '../../system/state-file.ts';
import { timestamp } from '../../system/text.ts';
import { applyStack } from '../apply.ts';
import { belongingsOf } from '../belongings.ts';
import { labelledProjectOf } from '../environment.ts';
import { engineOf } from '../sandbox.ts';
import type { Stack } from '../stack.ts';
import { deleteSnapshot } from './delete.ts';
import { fill, requireMatch, type Supply } from './fill.ts';
import type { Layout } from './layout.ts';
import { saveLocked } from './save.ts';
import { serve } from './serve.ts';
import type { CopyReport } from './snapshot.ts';
import { requireSnapshot } from './store.ts';
import { surveyTarget } from './survey.ts';
import { REBUILD_FORMAT_VERSION, readRebuild, rebuildPath } from './unfinished.ts';

interface Job {
  supply: Supply;
  target: Layout;
  tools: Tools;
  /** The services to start afterwards. */
  running: string[];
}

export async function rebuild(stack: Stack, job: Job, operation: Operation): Promise<CopyReport> {
  const { sandbox } = stack;
  const { supply, target, tools, running } = job;
  const { pairs, ...gaps } = requireMatch(supply, target);
  const earlier = readRebuild(sandbox);
  const uninterrupted = { onEvent: operation.onEvent };
  try {
    await compose(labelledProjectOf(sandbox), ['stop'], { signal: operation.signal });
    const name = earlier?.fallback ?? `before-restore-${timestamp()}`;
    const old = earlier
      ? requireSnapshot(sandbox, { name })
      : await saveLocked(sandbox, { name, signal: operation.signal });
    const finish = async () => {
      rmSync(rebuildPath(sandbox));
      if (earlier)
        notice(operation, `The data from before the interrupted restore is still in snapshot ${name}`);
      else await deleteSnapshot(sandbox, { name, ...uninterrupted });
    };

    writeState(rebuildPath(sandbox), REBUILD_FORMAT_VERSION, { fallback: name });
    const untouched = old.volumes.filter(({ key }) => !supply.volumes.some((other) => other.key === key));
    try {
      await remake(stack, { ...supply, volumes: [...supply.volumes, ...untouched] }, tools, operation);
    } catch (error) {
      await remake(stack, { title: `snapshot ${name}`, volumes: old.volumes }, tools, uninterrupted);
      await finish();
      throw error;
    }
    await finish();
    return {
      copied: pairs.map(({ key }) => key),
      held: [...new Set(running)].sort(),
      ...gaps,
      notCovered: target.notCovered,
    };
  } finally {
    if (!readRebuild(sandbox)) await serve(sandbox, running, { ...uninterrupted, started: false });
  }
}

async function remake(stack: Stack, supply: Supply, tools: Tools, operation: Operation): Promise<void> {
  const engine = engineOf(stack.sandbox);
  const { volumes } = await surveyTarget(stack.sandbox, operation);
  await removeResources(engine, 'container', (await belongingsOf(stack.sandbox, operation)).containers);
  await removeResources(
    engine,
    'volume',
    volumes.map(({ volume }) => volume),
  );
  const { sandbox } = await applyStack(stack, operation);
  await fill(sandbox, { supply, target: await surveyTarget(sandbox, operation), tools }, operation);
}
