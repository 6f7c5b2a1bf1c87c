import type { Operation } from '../system/operation.ts';
import { lines } from '../system/text.ts';
import { docker, type Engine } from './engine.ts';
import { COMPOSE_PROJECT } from './labels.ts';

export interface PortHolder {
  container: string;
  project: string;
  holds: (port: number, protocol: string) => boolean;
}

/** The running containers, each with the host ports that it publishes. */
export async function portHolders(engine: Engine, { signal }: Operation): Promise<PortHolder[]> {
  const format = `--format={{.Names}}\t{{.Label "${COMPOSE_PROJECT}"}}\t{{.Ports}}`;
  return lines(await docker(engine, ['ps', format], { signal })).map((row) => {
    const [container = '', project = '', ports = ''] = row.split('\t');
    const ranges = [...ports.matchAll(/:(\d+)(?:-(\d+))?->[\d-]+\/(\w+)/g)];
    const holds = (port: number, protocol: string) =>
      ranges.some(
        ([, first, last = first, kind]) => kind === protocol && port >= Number(first) && port <= Number(last),
      );
    return { container, project, holds };
  });
}
