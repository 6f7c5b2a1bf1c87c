import { lstatSync, mkdirSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { activeServices, type ComposeMount, type ComposeService } from '../../docker/model.ts';
import { hostPath } from '../../docker/mounts.ts';
import { bestEffort } from '../../system/errors.ts';
import { isInside, realPath } from '../../system/files.ts';
import type { Operation } from '../../system/operation.ts';
import { isolatedMounts } from '../overlay/mounts.ts';
import { listMounts } from '../record/mounts.ts';
import { engineOf, type Sandbox } from '../record/sandbox.ts';
import { type Stack, sharingOf } from '../stack/stack.ts';

interface MountPoint {
  path: string;
  /** What is bind-mounted there. A file needs a file as its mount point. */
  source?: string;
}

/**
 * Creates, as the user, the paths in the sandbox's folder that the engine would create as root. A root-owned
 * `node_modules` would stop `npm install` on the host and in the agent's container.
 */
export function createMountPoints(stack: Stack): void {
  const { sandbox, model } = stack;
  const services = activeServices(model, sandbox.profiles).flatMap((name) => model.services[name] ?? []);
  const isolated = services.map((service) => ({
    ...service,
    volumes: isolatedMounts(service.volumes ?? [], sharingOf(stack)),
  }));
  create(sandbox, isolated.flatMap(mountPointsOf));
}

/** Only a created container shows the rest: its image's volumes, its secrets and configs, and what it inherits. */
export async function createContainersMountPoints({ sandbox }: Stack, operation: Operation): Promise<void> {
  for (const { mounts } of await listMounts(engineOf(sandbox), sandbox.id, operation))
    create(sandbox, nestedMountPoints(mounts.map((mount) => ({ ...mount, source: hostPath(mount.source) }))));
}

/** Whether a container may have a mount point in a folder of the host. */
export function hasBindMounts({ model }: Stack): boolean {
  return Object.values(model.services).some(({ volumes = [] }) =>
    volumes.some(({ type }) => type === 'bind'),
  );
}

function create(sandbox: Sandbox, points: readonly MountPoint[]): void {
  for (const { path, source } of points) {
    // Where this fails, the engine creates the path or reports why it can't.
    bestEffort(() => {
      if (!isInside(sandbox.path, realPath(path)) || lstatSync(path, { throwIfNoEntry: false })) return;
      const isFile = source !== undefined && !statSync(source).isDirectory();
      mkdirSync(isFile ? dirname(path) : path, { recursive: true });
      if (isFile) writeFileSync(path, '', { flag: 'wx' });
    });
  }
}

/** The sources of a service's bind mounts, and then the host's side of each mount that lies inside one. */
function mountPointsOf({ volumes = [], tmpfs = [] }: ComposeService): MountPoint[] {
  const inMemory = [tmpfs].flat().map((entry) => ({ type: 'tmpfs', target: entry.replace(/:.*/, '') }));
  const mounts: ComposeMount[] = [...volumes, ...inMemory];
  // The long syntax without `bind` asks for an error when the source is missing.
  const sources = mounts.flatMap(({ source, bind }) =>
    source && bind && bind.create_host_path !== false ? [{ path: source }] : [],
  );
  return [...sources, ...nestedMountPoints(mounts)];
}

function nestedMountPoints(mounts: readonly ComposeMount[]): MountPoint[] {
  const deepestFirst = mounts.toSorted((a, b) => b.target.length - a.target.length);
  return deepestFirst.flatMap((mount) => {
    const outer = deepestFirst.find((other) => other !== mount && isInside(other.target, mount.target));
    if (outer?.type !== 'bind' || !outer.source) return [];
    const path = join(outer.source, relative(outer.target, mount.target));
    return [{ path, source: mount.type === 'bind' ? mount.source : undefined }];
  });
}
