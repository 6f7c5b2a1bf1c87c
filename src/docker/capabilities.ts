// What an engine can do on this machine, found without an image or a container.
import { hasCode } from '../system/errors.ts';
import { uniqueSuffix } from '../system/files.ts';
import type { Operation } from '../system/operation.ts';
import { api, isPodman, NOT_FOUND, pingEngine } from './api.ts';
import type { Engine } from './engine.ts';

/** Whether the engine sees a host path. One in a virtual machine sees only the folders that are shared with it. */
export async function canMount(engine: Engine, path: string, operation: Operation): Promise<boolean> {
  await pingEngine(engine, operation);
  try {
    await (isPodman(engine) ? probeWithVolume : probeWithContainer)(engine, path, operation);
    return true;
  } catch (error) {
    if (hasCode(error, 'docker-failed')) return false;
    throw error;
  }
}

/** Docker checks a new container's mounts before it looks for the image, so an image that doesn't exist creates nothing. */
async function probeWithContainer(engine: Engine, path: string, { signal }: Operation): Promise<void> {
  const Mounts = [{ Type: 'bind', Source: path, Target: '/probe', ReadOnly: true }];
  const body = { Image: `ktrdr-no-image-${uniqueSuffix()}`, HostConfig: { Mounts } };
  await api(engine, 'POST /containers/create', { body, allow: [NOT_FOUND], signal });
}

/** Podman looks for the image first, but it checks a new volume's device. The volume is never mounted. */
async function probeWithVolume(engine: Engine, path: string): Promise<void> {
  const body = {
    Name: `ktrdr-probe-${uniqueSuffix()}`,
    DriverOpts: { type: 'bind', o: 'bind', device: path },
  };
  await api(engine, 'POST /volumes/create', { body });
  await api(engine, `DELETE /volumes/${body.Name}`);
}

/** Podman has no BuildKit. Docker's clients would pull and run one, which sees none of the engine's images. */
export function builderVariables(engine: Engine): NodeJS.ProcessEnv {
  return isPodman(engine) ? { DOCKER_BUILDKIT: '0' } : {};
}

/** Pausing, limiting and measuring a container need cgroups, which a rootless engine gets only from systemd under cgroup v2. */
export async function hasCgroups(engine: Engine, operation: Operation): Promise<boolean> {
  const { CgroupDriver, CgroupVersion, isRootless } = await readInfo(engine, operation);
  return CgroupDriver !== 'none' && !(isRootless && CgroupVersion === '1');
}

/** Whether `connectNetwork` can hide names. That takes links, which Podman ignores. */
export async function canHideNames(engine: Engine, operation: Operation): Promise<boolean> {
  await pingEngine(engine, operation);
  return !isPodman(engine);
}

export async function isRootlessPodman(engine: Engine, operation: Operation): Promise<boolean> {
  await pingEngine(engine, operation);
  return isPodman(engine) && (await readInfo(engine, operation)).isRootless;
}

async function readInfo(engine: Engine, { signal }: Operation) {
  type Info = { CgroupDriver?: string; CgroupVersion?: string; SecurityOptions?: string[] | null };
  const info = await api<Info>(engine, 'GET /info', { signal });
  return { ...info, isRootless: Boolean(info?.SecurityOptions?.includes('name=rootless')) };
}

/** The memory of the engine's machine in bytes. For Docker Desktop, that is its virtual machine. */
export async function totalMemory(engine: Engine, { signal }: Operation): Promise<number> {
  return (await api<{ MemTotal?: number }>(engine, 'GET /info', { signal }))?.MemTotal ?? Infinity;
}
