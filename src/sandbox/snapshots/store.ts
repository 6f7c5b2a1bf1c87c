// A snapshot is some volumes and a record, and exists from the moment that its record does.

import { createHash } from 'node:crypto';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Engine } from '../../docker/engine.ts';
import { SNAPSHOT } from '../../docker/labels.ts';
import { protectVolumes } from '../../docker/placeholders.ts';
import { removeResources } from '../../docker/resources.ts';
import { KtrdrError, messageOf } from '../../system/errors.ts';
import { homePath, listFolder, uniqueSuffix } from '../../system/files.ts';
import { tryLock, withLock } from '../../system/lock.ts';
import { notice, type Operation } from '../../system/operation.ts';
import { readState, writeState } from '../../system/state-file.ts';
import { pendingDeletionsFolder, type Snapshot, type SnapshotName, type SnapshotOwner } from './snapshot.ts';

const FORMAT_VERSION = 1;

/** Volumes marked for deletion. Those that the snapshot's record names by then are kept. */
interface PendingDeletion {
  id: string;
  engine: Engine;
  volumes: string[];
}

/** A hash of the project, the group and the name, for use in file names. */
export function snapshotId(owner: SnapshotOwner, { name, group }: SnapshotName): string {
  return `${groupPrefix(owner, group)}-${digest(name)}`;
}

export function readSnapshot(id: string): Snapshot | undefined {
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
    .filter((file) => file.startsWith(groupPrefix(owner, group)) && file.endsWith('.json'))
    .flatMap((file) => readSnapshot(file.replace(/\.json$/, '')) ?? [])
    .sort((a, b) => a.createdAt.localeCompare(b.createdAt));
}

/** Runs `work` while nothing else changes the snapshot, and then removes the volumes that it no longer names. */
export function withSnapshot<T>(id: string, operation: Operation, work: () => Promise<T>): Promise<T> {
  return withLock(lockOf(id), operation, () => work().finally(() => deleteUnreferenced(id, operation)));
}

/** Call it before the volumes are created, so that a crash can't leak them. */
export function markForDeletion(id: string, { engine, volumes }: Pick<Snapshot, 'engine' | 'volumes'>): void {
  const pending: PendingDeletion = { id, engine, volumes: volumes.map(({ volume }) => volume) };
  writeState(join(pendingDeletionsFolder(), `${id}.${uniqueSuffix()}`), FORMAT_VERSION, pending);
}

/** Keeps `docker volume prune` from the snapshot's volumes, which must exist. Call it under the snapshot's lock. */
export function protectSnapshot(
  id: string,
  { engine, volumes }: Pick<Snapshot, 'engine' | 'volumes'>,
  operation: Operation,
): Promise<void> {
  const names = volumes.map(({ volume }) => volume);
  return protectVolumes(
    engine,
    { name: protectorOf(names), labels: { [SNAPSHOT]: id }, volumes: names },
    operation,
  );
}

/** Runs `work` unless another command is using the snapshot. */
export async function unlessBusy(id: string, work: () => Promise<void>): Promise<void> {
  const release = tryLock(lockOf(id));
  if (release) await work().finally(release);
}

/** Replaces or deletes the record, and marks the old one's volumes for deletion. */
export function replaceRecord(id: string, snapshot: Snapshot | undefined): void {
  const old = readSnapshot(id);
  if (old) markForDeletion(id, old);
  if (snapshot) writeState(recordPath(id), FORMAT_VERSION, snapshot);
  else rmSync(recordPath(id), { force: true });
}

/** Removes the volumes that interrupted commands left. */
export async function sweepSnapshots(operation: Operation): Promise<void> {
  const ids = listFolder(pendingDeletionsFolder()).flatMap((file) => file.split('.')[0] || []);
  for (const id of new Set(ids)) await unlessBusy(id, () => deleteUnreferenced(id, operation));
}

async function deleteUnreferenced(id: string, operation: Operation): Promise<void> {
  for (const file of listFolder(pendingDeletionsFolder()).filter((name) => name.startsWith(id))) {
    const path = join(pendingDeletionsFolder(), file);
    try {
      const { engine = {}, volumes = [] } = readState<PendingDeletion>(path, FORMAT_VERSION) ?? {};
      const kept = readSnapshot(id)?.volumes.map(({ volume }) => volume) ?? [];
      const unreferenced = volumes.filter((volume) => !kept.includes(volume));
      if (unreferenced.length > 0) await removeResources(engine, 'container', [protectorOf(volumes)]);
      await removeResources(engine, 'volume', unreferenced);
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

function protectorOf([first]: readonly string[]): string {
  return `${first}_keep`;
}

function groupPrefix({ commonDir }: SnapshotOwner, group: string | undefined): string {
  return digest(JSON.stringify([commonDir, group ?? null]));
}

function digest(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 16);
}

function recordPath(id: string): string {
  return homePath('snapshots', `${id}.json`);
}

function lockOf(id: string): string {
  return `snapshot-${id}`;
}
