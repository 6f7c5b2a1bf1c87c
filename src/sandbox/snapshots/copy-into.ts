// What a restore and a fork have in common: copying data into a sandbox's volumes.

import type { Engine } from '../../docker/engine.ts';
import { isHostFolder } from '../../docker/mounts.ts';
import { inspectVolumes } from '../../docker/volumes.ts';
import { KtrdrError } from '../../system/errors.ts';
import type { Operation } from '../../system/operation.ts';
import { sharedVolumes } from '../overlay/volumes.ts';
import { isUntrusted } from '../record/trust.ts';
import type { ApprovedStack } from '../trust/approval.ts';
import { hideSecrets } from '../trust/secrets/hide.ts';
import { checkedCopy } from './checked-copy.ts';
import { isDatabaseKey, placeDatabaseFiles } from './database-files.ts';
import { findSandboxVolumes, matchVolumes } from './find-volumes.ts';
import type { CopyReport, DataVolume } from './snapshot.ts';

export interface SourceVolumes {
  /** The source's name in messages: `snapshot seeded`. */
  title: string;
  volumes: DataVolume[];
  /** Data that the source has, or had, outside those. */
  leftOut?: string[];
}

/** Replaces the content of the stack's volumes that `source` has too, and restarts the containers that use them. */
export async function copyInto(
  stack: ApprovedStack,
  source: SourceVolumes,
  operation: Operation,
): Promise<CopyReport> {
  const { sandbox, model, settings } = stack;
  const { volumes, dependencies, images, notCovered } = await findSandboxVolumes(sandbox, operation);
  // An older snapshot may hold installed packages, and only this side may know a volume for such.
  const data = source.volumes.filter(({ key }) => !dependencies.includes(key));
  const { pairs, ...gaps } = matchVolumes(data, [...volumes, ...(await placeDatabaseFiles(sandbox, data))]);
  if (data.length === 0)
    throw new KtrdrError('no-data', `${source.title} holds only installed packages, which are not copied`, {
      hint: "'ktrdr sandbox up --build' installs them from the image.",
    });
  if (pairs.length === 0) {
    const sides = `it has ${gaps.onlyInSource.join(', ')}, and the sandbox has ${gaps.onlyInSandbox.join(', ') || 'none of its own'}`;
    throw new KtrdrError('no-data', `No volume of ${source.title} has a place in this sandbox: ${sides}`, {
      hint: 'Volumes go by their keys in the Compose file. Use a branch whose file has one of them.',
    });
  }
  // A folder of a trusted source may have real keys.
  const mayGetSecrets = isUntrusted(sandbox.id) && pairs.some(({ to }) => isHostFolder(to));
  const beforeResuming = mayGetSecrets ? () => hideSecrets(stack, operation) : undefined;
  const { paused } = await checkedCopy(sandbox, { pairs, images, beforeResuming }, operation);
  // A volume that has no place here is missed only if a volume goes without, which may be the same one under a new key.
  const shared = sharedVolumes({ model, sandbox, share: settings.share });
  const isShared = (key: string) =>
    shared.has(key) || notCovered.some((mount) => mount.startsWith(`${key} (`));
  const mayBeRenamed = !gaps.onlyInSandbox.every(isDatabaseKey);
  const unplaced = gaps.onlyInSource.filter((key) => isDatabaseKey(key) || (mayBeRenamed && !isShared(key)));
  const leftOut = [...(source.leftOut ?? []), ...unplaced];
  return { copied: pairs.map(({ key }) => key), held: paused, ...gaps, notCovered, leftOut };
}

/** Docker would quietly create an empty volume in place of a missing one. */
export async function assertVolumesExist(
  engine: Engine,
  { title, volumes }: SourceVolumes,
  operation: Operation,
): Promise<void> {
  const lost = await missingVolumes(engine, volumes, operation);
  if (lost.length === 0) return;
  const hint =
    "If it is on another engine, select that one. If it was removed, as by 'docker system prune --volumes', it is gone.";
  const message = `This Docker engine doesn't have the data of ${title}: ${lost.join(', ')}`;
  throw new KtrdrError('data-missing', message, { hint });
}

/** The keys of the volumes that the engine doesn't have. */
export async function missingVolumes(
  engine: Engine,
  all: readonly DataVolume[],
  operation: Operation,
): Promise<string[]> {
  const volumes = all.filter(({ volume }) => !isHostFolder(volume));
  const found = await inspectVolumes(
    engine,
    volumes.map(({ volume }) => volume),
    operation,
  );
  return volumes.filter(({ volume }) => !found.some(({ name }) => name === volume)).map(({ key }) => key);
}
