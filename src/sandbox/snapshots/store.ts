// A snapshot is some volumes and a record, and exists from the moment that its record does.
import { createHash } from 'node:crypto';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Engine } from '../../docker/engine.ts';
import { removeResources } from '../../docker/resources.ts';
import { KtrdrError, messageOf } from '../../system/errors.ts';
import { homePath, listFolder, uniqueSuffix } from '../../system/files.ts';
import { tryLock, withLock } from '../../system/lock.ts';
import { notice, type Operation } from '../../system/operation.ts';
import { readState, writeState } from '../../system/state-file.ts';
import { doubtsFolder, type Snapshot, type SnapshotName, type SnapshotOwner } from './snapshot.ts';

const FORMAT_VERSION = 1;

/** Stands for a project, a group and a name, in file names. */
export type SnapshotId = string;

/** Volumes that are to go, unless the snapshot's record turns out to hold them. */
interface Doubt {
  id: SnapshotId;
  engine: Engine;
  volumes: string[];
}

export function snapshotId(owner: SnapshotOwner, { name, group }: SnapshotName): SnapshotId {
  return `${shelfOf(owner, group)}-${digest(name)}`;
}

export function readSnapshot(id: SnapshotId): Snapshot | undefined {
  return readState<Snapshot>(recordPath(id), FORMAT_VERSION);
}

export function requireSnapshot(owner: SnapshotOwner, wanted: SnapshotName): Snapshot {
  const snapshot = readSnapshot(snapshotId(owner, wanted));
  if (snapshot) return snapshot;
  const message = `This project has no snapshot named ${JSON.stringify(wanted.name)}`;
  throw new KtrdrError('snapshot-not-found', message, {
    hint: "'ktrdr sandbox snapshot list' shows the ones there are.",
  });
}

export function readSnapshots(owner: SnapshotOwner, group?: string): Snapshot[] {
  return listFolder(homePath('snapshots'))
    .filter((file) => file.startsWith(shelfOf(owner, group)) && file.endsWith('.json'))
    .flatMap((file) => readSnapshot(file.replace(/\.json$/, '')) ?? [])
    .sort((a, b) => a.createdAt.localeCompare(b.createdAt));
}

/** Runs `work` while nothing else changes the snapshot, and then removes the volumes that it has no use for. */
export function withSnapshot<T>(id: SnapshotId, operation: Operation, work: () => Promise<T>): Promise<T> {
  return withLock(lockOf(id), operation, () => work().finally(() => resolveDoubts(id, operation)));
}

/** Call it before the volumes are made, so that none is ever left behind unknown. */
export function doubtVolumes(
  id: SnapshotId,
  { engine, volumes }: Pick<Snapshot, 'engine' | 'volumes'>,
): void {
  const doubt: Doubt = { id, engine, volumes: volumes.map(({ volume }) => volume) };
  writeState(join(doubtsFolder(), `${id}.${uniqueSuffix()}`), FORMAT_VERSION, doubt);
}

/** Puts `snapshot`, or nothing, in the place of what has this id. */
export function replaceRecord(id: SnapshotId, snapshot: Snapshot | undefined): void {
  const old = readSnapshot(id);
  if (old) doubtVolumes(id, old);
  if (snapshot) writeState(recordPath(id), FORMAT_VERSION, snapshot);
  else rmSync(recordPath(id), { force: true });
}

/** Removes the volumes that interrupted commands left. */
export async function sweepSnapshots(operation: Operation): Promise<void> {
  for (const id of new Set(listFolder(doubtsFolder()).flatMap((file) => file.split('.')[0] || []))) {
    const release = tryLock(lockOf(id));
    if (release) await resolveDoubts(id, operation).finally(release);
  }
}

async function resolveDoubts(id: SnapshotId, operation: Operation): Promise<void> {
  for (const file of listFolder(doubtsFolder()).filter((name) => name.startsWith(id))) {
    const path = join(doubtsFolder(), file);
    try {
      const { engine = {}, volumes = [] } = readState<Doubt>(path, FORMAT_VERSION) ?? {};
      const kept = readSnapshot(id)?.volumes.map(({ volume }) => volume) ?? [];
      await removeResources(
        engine,
        'volume',
        volumes.filter((volume) => !kept.includes(volume)),
      );
      rmSync(path, { force: true });
    } catch (error) {
      notice(operation, {
        code: 'volumes-left',
        subject: id,
        message: `A snapshot's unused volumes are still there: ${messageOf(error)}`,
        hint: 'A later command removes them.',
      });
    }
  }
}

function shelfOf({ commonDir }: SnapshotOwner, group: string | undefined): string {
  return digest(JSON.stringify([commonDir, group ?? null]));
}

function digest(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 16);
}

function recordPath(id: SnapshotId): string {
  return homePath('snapshots', `${id}.json`);
}

function lockOf(id: SnapshotId): string {
  return `snapshot-${id}`;
}
