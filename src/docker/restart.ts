import type { ContainerDetails } from './containers.ts';
import { docker, type Engine } from './engine.ts';

const STOP_SECONDS = '2';

/** Restarts containers as they were created. Docker looks up the source of each bind mount again. */
export async function restartContainers(engine: Engine, ids: readonly string[]): Promise<void> {
  await docker(engine, ['restart', '-t', STOP_SECONDS, ...ids]);
}

/** The host paths that a container mounts. Docker Desktop reports them below a folder of its own. */
export function bindSources({ Mounts }: ContainerDetails): string[] {
  const binds = Mounts.filter(({ Type }) => Type === 'bind');
  return binds.map(({ Source }) => Source.replace(/^\/host_mnt(?=\/)/, ''));
}
