// Docker fills a volume from the image only while it is empty, so a volume of installed packages hides those of any later image.
import { listServiceContainers, stopContainers } from '../../docker/containers.ts';
import { SANDBOX } from '../../docker/labels.ts';
import { imageHasPath } from '../../docker/placeholders.ts';
import { removeResources } from '../../docker/resources.ts';
import { containersUsing, inspectVolumes, isAnonymous, keepsDataElsewhere } from '../../docker/volumes.ts';
import { holdsDependencies } from '../../project/dependencies.ts';
import { notice, type Operation, step } from '../../system/operation.ts';
import { readState, writeState } from '../../system/state-file.ts';
import { type ContainerMounts, rememberMounts } from '../record/mounts.ts';
import { engineOf, isOwnName, type Sandbox, statePath } from '../record/sandbox.ts';
import type { Stack } from '../stack/stack.ts';

const FORMAT_VERSION = 1;
const STOP_GRACE_SECONDS = 10;

/** A service's mount of a dependency volume, and the image that the service had when the volume was filled. */
export interface DependencyMount {
  volume: string;
  service: string;
  path: string;
  image: string;
}

/** Records the image behind each dependency volume that isn't known yet, and returns all that are known. */
export function trackDependencies(stack: Stack, containers: readonly ContainerMounts[]): DependencyMount[] {
  const known = readState<{ mounts: DependencyMount[] }>(fileOf(stack.sandbox), FORMAT_VERSION)?.mounts ?? [];
  const added = dependencyMounts(stack, containers).filter((mount) => !known.some(sameMount(mount)));
  if (added.length > 0) save(stack.sandbox, [...known, ...added]);
  return [...known, ...added];
}

/** Removes the dependency volumes whose image has changed, with their containers. Returns whether there were any. */
export async function removeStaleDependencies(
  stack: Stack,
  tracked: readonly DependencyMount[],
  containers: readonly ContainerMounts[],
  operation: Operation,
): Promise<boolean> {
  const { sandbox } = stack;
  const kept: DependencyMount[] = [];
  const removed = new Set<string>();
  for (const mount of dependencyMounts(stack, containers)) {
    const { volume, image, path, service } = mount;
    if (removed.has(volume)) continue;
    const filled = tracked.find(sameMount(mount)) ?? mount;
    // Packages that a container installed at run time can't come back from the image.
    const query = { image, path, labels: { [SANDBOX]: sandbox.id } };
    if (filled.image === image || !(await imageHasPath(engineOf(sandbox), query, operation)))
      kept.push(mount);
    else if (await removeVolume(sandbox, mount, operation)) {
      removed.add(volume);
      step(operation, `Renewing ${path} of ${service}, as its image has changed`);
    } else kept.push(filled);
  }
  save(
    sandbox,
    kept.filter(({ volume }) => !removed.has(volume)),
  );
  return removed.size > 0;
}

async function removeVolume(
  sandbox: Sandbox,
  { volume, service, path }: DependencyMount,
  operation: Operation,
): Promise<boolean> {
  const engine = engineOf(sandbox);
  const [details] = await inspectVolumes(engine, [volume], operation);
  if (!details || keepsDataElsewhere(details)) return false;
  const users = await containersUsing(engine, [volume], operation);
  const services = await listServiceContainers(engine, sandbox.id, operation);
  const other = users.find((user) => !services.some(({ id }) => id === user.id));
  if (other) {
    notice(operation, {
      code: 'dependencies-stale',
      subject: service,
      message: `${path} of ${service} is from an older image, and container ${other.name} keeps it from being renewed`,
      hint: "Remove that container, then run 'ktrdr sandbox up' again.",
    });
    return false;
  }
  await rememberMounts(sandbox, operation);
  const ids = users.map(({ id }) => id);
  await stopContainers(engine, ids, STOP_GRACE_SECONDS, operation);
  await removeResources(engine, 'container', ids, operation);
  await removeResources(engine, 'volume', [volume], operation);
  return true;
}

function dependencyMounts(
  { sandbox, settings }: Stack,
  containers: readonly ContainerMounts[],
): DependencyMount[] {
  return containers.flatMap(({ service, image, mounts }) =>
    mounts.flatMap(({ volume = '', target: path }) => {
      const isOwn = isAnonymous(volume) || isOwnName(volume, sandbox);
      return isOwn && holdsDependencies(path, settings.dependencies)
        ? [{ volume, service, path, image }]
        : [];
    }),
  );
}

function sameMount({ volume, service }: DependencyMount): (other: DependencyMount) => boolean {
  return (other) => other.volume === volume && other.service === service;
}

function save(sandbox: Sandbox, mounts: DependencyMount[]): void {
  writeState(fileOf(sandbox), FORMAT_VERSION, { mounts });
}

function fileOf({ id }: Sandbox): string {
  return statePath(id, 'dependencies.json');
}
