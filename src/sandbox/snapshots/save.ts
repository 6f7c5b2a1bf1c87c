import { SNAPSHOT } from '../../docker/labels.ts';
import { resolveCommit } from '../../git/refs.ts';
import { KtrdrError } from '../../system/errors.ts';
import { uniqueSuffix } from '../../system/files.ts';
import type { Operation } from '../../system/operation.ts';
import { withEngineChosen } from '../record/engine.ts';
import { engineOf, type Sandbox } from '../record/sandbox.ts';
import { checkedCopy } from './checked-copy.ts';
import { pairOf } from './database-files.ts';
import { findSandboxVolumes } from './find-volumes.ts';
import { reportLeftOut, reportNotCovered } from './report.ts';
import type { CopyReport, Snapshot, SnapshotName } from './snapshot.ts';
import {
  markForDeletion,
  protectSnapshot,
  readSnapshot,
  replaceRecord,
  snapshotId,
  withSnapshot,
} from './store.ts';
import { assertDataComplete, withSandboxData } from './unfinished.ts';

export interface SaveOptions extends SnapshotName, Operation {
  /** Replaces a snapshot of the same name, once the new one is complete. */
  replace?: boolean;
}

const NAME = /^[\p{L}\p{N}][\p{L}\p{M}\p{N}._/-]{0,99}$/u;

/** Saves a sandbox's own volumes, folders of data and database files. Throws 'no-data' when it has none, and 'snapshot-exists'. */
export async function saveSnapshot(sandbox: Sandbox, options: SaveOptions): Promise<Snapshot & CopyReport> {
  if (options.group === undefined) checkName(options.name);
  return withSandboxData(sandbox, options, (current) => save(current, options));
}

async function save(current: Sandbox, options: SaveOptions): Promise<Snapshot & CopyReport> {
  const sandbox = await withEngineChosen(current, options);
  const { name, group, replace } = options;
  const id = snapshotId(sandbox, options);
  const engine = engineOf(sandbox);
  assertDataComplete(sandbox);
  return withSnapshot(id, options, async () => {
    if (readSnapshot(id) && !replace) throw alreadyExists(name);
    const layout = await findSandboxVolumes(sandbox, options);
    const commit = (await resolveCommit({ gitDir: sandbox.gitDir }, 'HEAD')) ?? null;
    reportNotCovered(layout, options);
    if (layout.volumes.length === 0) {
      reportLeftOut(layout.uncopyable, options);
      throw noData(sandbox);
    }

    // Neither the names nor the labels are a sandbox's, so `destroy` and `prune` skip them.
    const prefix = `ktrdr-snapshot_${sandbox.project}_${uniqueSuffix()}`;
    const pairs = layout.volumes.map(({ key, volume }, index) => pairOf(key, volume, `${prefix}_${index}`));
    const volumes = pairs.map(({ key, to }) => ({ key, volume: to }));
    markForDeletion(id, { engine, volumes });
    const createdAt = new Date().toISOString();
    const request = { pairs, images: layout.images, newVolumeLabels: { [SNAPSHOT]: id } };
    const { bytes: sizeBytes, paused: held } = await checkedCopy(sandbox, request, options);
    await protectSnapshot(id, { engine, volumes }, options);

    const leftOut = layout.uncopyable;
    const snapshot = {
      name,
      group,
      sandbox: sandbox.name,
      commit,
      createdAt,
      sizeBytes,
      engine,
      volumes,
      leftOut,
    };
    replaceRecord(id, snapshot);
    reportLeftOut(leftOut, options);
    const copied = volumes.map(({ key }) => key);
    return { ...snapshot, copied, held, onlyInSource: [], onlyInSandbox: [], notCovered: layout.notCovered };
  });
}

function checkName(name: string): void {
  if (name === 'main') {
    const message = "A snapshot can't be named main: to --data-from, that is the main checkout's stack";
    throw new KtrdrError('name-invalid', message, { hint: 'Choose another name, such as main-data.' });
  }
  if (NAME.test(name)) return;
  throw new KtrdrError('name-invalid', `${JSON.stringify(name.slice(0, 120))} can't be a snapshot's name`, {
    hint: "Use up to 100 letters, digits, '.', '_', '/' and '-', starting with a letter or a digit.",
  });
}

function alreadyExists(name: string): KtrdrError {
  const hint = 'Choose another name, or add --force to replace it.';
  return new KtrdrError('snapshot-exists', `There is already a snapshot named ${name}`, { hint });
}

function noData({ name }: Sandbox): KtrdrError {
  return new KtrdrError('no-data', `Sandbox ${name} has no volumes of its own`, {
    hint: "If its stack has some, 'ktrdr sandbox up' makes them. Installed packages, shared volumes and folders that git doesn't ignore are not covered.",
  });
}
