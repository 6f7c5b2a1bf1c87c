// What an engine can do on this machine, found without an image or a container.
import { hasCode } from '../system/errors.ts';
import { uniqueSuffix } from '../system/files.ts';
import type { Operation } from '../system/operation.ts';
import { api, NOT_FOUND } from './api.ts';
import type { Engine } from './engine.ts';

/**
 * Whether the engine sees a host path. One in a virtual machine sees only the folders that are shared with it.
 * Docker checks a new container's mounts before it looks for the image, so asking for an image that doesn't
 * exist gives the answer and creates nothing. Podman looks for the image first, and always passes.
 */
export async function canMount(engine: Engine, path: string, { signal }: Operation): Promise<boolean> {
  const Mounts = [{ Type: 'bind', Source: path, Target: '/probe', ReadOnly: true }];
  const body = { Image: `ktrdr-no-image-${uniqueSuffix()}`, HostConfig: { Mounts } };
  try {
    await api(engine, 'POST /containers/create', { body, allow: [NOT_FOUND], signal });
    return true;
  } catch (error) {
    if (hasCode(error, 'docker-failed')) return false;
    throw error;
  }
}

/** Pausing, limiting and measuring a container need cgroups, which a rootless engine gets only from systemd under cgroup v2. */
export async function hasCgroups(engine: Engine, { signal }: Operation): Promise<boolean> {
  type Info = { CgroupDriver?: string; CgroupVersion?: string; SecurityOptions?: string[] | null };
  const info = await api<Info>(engine, 'GET /info', { signal });
  const isRootless = info?.SecurityOptions?.includes('name=rootless');
  return info?.CgroupDriver !== 'none' && !(isRootless && info?.CgroupVersion === '1');
}
