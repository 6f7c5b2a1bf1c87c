import { composeDown } from '../docker/compose.ts';
import { withReservedDiskSpace } from '../system/disk-space.ts';
import { type Operation, step } from '../system/operation.ts';
import { runTeardown } from './apply/teardown.ts';
import { releaseRealPorts } from './ports/real-ports.ts';
import { rememberMounts } from './record/mounts.ts';
import { engineOf, type Sandbox } from './record/sandbox.ts';
import { saveRecord } from './record/store.ts';
import { forgetRebuild, withSandboxData } from './snapshots/unfinished.ts';
import { protectAnonymousVolumes, releaseAnonymousVolumes } from './stack/anonymous-volumes.ts';
import { dockerResourcesOf, removeVolumes } from './stack/resources.ts';

export interface DownOptions extends Operation {
  /** Also removes the sandbox's own volumes, and so its data. */
  volumes?: boolean;
}

/** Stops the stack gracefully, and removes its containers and networks. It reads none of the sandbox's Compose files. */
export function down(sandbox: Sandbox, options: DownOptions = {}): Promise<Sandbox> {
  const stop = async (current: Sandbox) => {
    step(options, `Stopping instance: ${current.name}`);
    if (releaseRealPorts(current)) step(options, '  ✓ Real ports released');
    const resources = await dockerResourcesOf(current, options);
    const stopped = saveRecord({ ...current, anonymousVolumes: resources.anonymousVolumes });
    const isUp = resources.containers.length + resources.networks.length > 0;
    if (isUp) {
      const containers = await rememberMounts(stopped, options);
      if (options.volumes) await releaseAnonymousVolumes(stopped, options);
      else await protectAnonymousVolumes(stopped, containers, options);
    }
    await runTeardown(stopped, options);
    if (isUp) {
      // Without files, Compose goes by the containers' labels, which works when the files are gone or broken.
      const project = {
        name: stopped.id,
        engine: engineOf(stopped),
        files: [],
        profiles: [],
        env: process.env,
      };
      await composeDown(project, options);
    }
    if (!options.volumes) return stopped;
    await removeVolumes(stopped, resources, options);
    forgetRebuild(stopped);
    return saveRecord({ ...stopped, anonymousVolumes: [] });
  };
  return withReservedDiskSpace(() => withSandboxData(sandbox, options, stop));
}
