import { type CopyRequest, copyVolumes } from '../../docker/copy/copy.ts';
import type { Engine } from '../../docker/engine.ts';
import { inspectVolumes } from '../../docker/volumes.ts';
import { KtrdrError } from '../../system/errors.ts';
import type { Operation } from '../../system/operation.ts';
import { engineOf, type Sandbox } from '../record/sandbox.ts';
import { type Layout, type Match, matchVolumes } from './layout.ts';
import type { CopyReport, DataVolume } from './snapshot.ts';

/** Data to put into a sandbox. */
export interface Supply {
  /** What a person would call it: `snapshot seeded`. */
  title: string;
  volumes: DataVolume[];
}

interface Filling extends Pick<CopyRequest, 'tools' | 'expendable' | 'onReleased'> {
  supply: Supply;
  target: Layout;
}

/** Replaces the content of those of the sandbox's volumes, in `target`, that the supply has too. */
export async function fill(
  sandbox: Sandbox,
  { supply, target, ...how }: Filling,
  operation: Operation,
): Promise<CopyReport> {
  const { pairs, ...gaps } = requireMatch(supply, target);
  const { held } = await copyVolumes(
    { ...how, engine: engineOf(sandbox), pairs, sandboxId: sandbox.id },
    operation,
  );
  return { copied: pairs.map(({ key }) => key), held, ...gaps, notCovered: target.notCovered };
}

export function requireMatch({ title, volumes }: Supply, target: Layout): Match {
  const match = matchVolumes(volumes, target.volumes);
  if (match.pairs.length > 0) return match;
  const sides = `it has ${match.onlyInSource.join(', ')}, and the sandbox has ${match.onlyInSandbox.join(', ') || 'none of its own'}`;
  throw new KtrdrError('no-data', `No volume of ${title} has a place in this sandbox: ${sides}`, {
    hint: 'Volumes go by their keys in the Compose file. Use a branch whose file has one of them.',
  });
}

/** Docker would quietly make an empty volume in place of a missing one. */
export async function assertPresent(
  engine: Engine,
  { title, volumes }: Supply,
  operation: Operation,
): Promise<void> {
  const found = await inspectVolumes(
    engine,
    volumes.map(({ volume }) => volume),
    operation,
  );
  const lost = volumes
    .filter(({ volume }) => !found.some(({ Name }) => Name === volume))
    .map(({ key }) => key);
  if (lost.length === 0) return;
  throw new KtrdrError(
    'data-missing',
    `This Docker engine doesn't have the data of ${title}: ${lost.join(', ')}`,
    {
      hint: "If it is on another engine, select that one. If 'docker volume prune' removed it, it is gone.",
    },
  );
}
