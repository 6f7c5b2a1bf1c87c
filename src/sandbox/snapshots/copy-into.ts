// What a restore and a fork have in common: copying data into a sandbox's volumes.
import { copyVolumes } from '../../docker/copy/copy.ts';
import { findTools } from '../../docker/copy/tools.ts';
import type { Engine } from '../../docker/engine.ts';
import { inspectVolumes } from '../../docker/volumes.ts';
import { KtrdrError } from '../../system/errors.ts';
import type { Operation } from '../../system/operation.ts';
import { engineOf, type Sandbox } from '../record/sandbox.ts';
import type { ApprovedStack } from '../trust/approval.ts';
import { unknownLinks } from '../trust/links.ts';
import { findTargetVolumes, matchVolumes } from './find-volumes.ts';
import type { CopyReport, DataVolume } from './snapshot.ts';

export interface SourceVolumes {
  /** The source's name in messages: `snapshot seeded`. */
  title: string;
  volumes: DataVolume[];
}

/** Replaces the content of the stack's volumes that `source` has too, and restarts the containers that use them. */
export async function copyInto(
  { sandbox }: ApprovedStack,
  source: SourceVolumes,
  operation: Operation,
): Promise<CopyReport> {
  const engine = engineOf(sandbox);
  const { volumes, images, notCovered } = await findTargetVolumes(sandbox, operation);
  const { pairs, ...gaps } = matchVolumes(source.volumes, volumes);
  if (pairs.length === 0) {
    const sides = `it has ${gaps.onlyInSource.join(', ')}, and the sandbox has ${gaps.onlyInSandbox.join(', ') || 'none of its own'}`;
    throw new KtrdrError('no-data', `No volume of ${source.title} has a place in this sandbox: ${sides}`, {
      hint: 'Volumes go by their keys in the Compose file. Use a branch whose file has one of them.',
    });
  }
  const tools = await findTools(engine, images, operation);
  const checkMounts = (paths: string[]) => assertNoNewLinks(sandbox, paths);
  const { paused } = await copyVolumes(
    { engine, pairs, tools, sandboxId: sandbox.id, checkMounts },
    operation,
  );
  return { copied: pairs.map(({ key }) => key), held: paused, ...gaps, notCovered };
}

/** Docker would quietly create an empty volume in place of a missing one. */
export async function assertVolumesExist(
  engine: Engine,
  { title, volumes }: SourceVolumes,
  operation: Operation,
): Promise<void> {
  const names = volumes.map(({ volume }) => volume);
  const found = await inspectVolumes(engine, names, operation);
  const lost = volumes
    .filter(({ volume }) => !found.some(({ name }) => name === volume))
    .map(({ key }) => key);
  if (lost.length === 0) return;
  const hint =
    "If it is on another engine, select that one. If 'docker volume prune' removed it, it is gone.";
  const message = `This Docker engine doesn't have the data of ${title}: ${lost.join(', ')}`;
  throw new KtrdrError('data-missing', message, { hint });
}

/** An existing container may mount a path that the approved Compose files no longer name. */
function assertNoNewLinks(sandbox: Sandbox, paths: string[]): void {
  const [link] = Object.keys(unknownLinks(sandbox, paths));
  if (!link) return;
  const message = `A restart would follow the symlink ${link} out of the sandbox's folder`;
  const hint = `No data was changed. Remove the link, or first run: ktrdr sandbox up --sandbox ${sandbox.name}`;
  throw new KtrdrError('link-untrusted', message, { hint });
}
