import type { Operation } from '../system/operation.ts';
import { docker, type Engine, SELECTORS } from './engine.ts';

export interface Endpoint {
  /** Selects this same engine later, whatever the shell then says. */
  engine: Engine;
  /** The other machine's name, when the engine isn't on this one. */
  remoteHost?: string;
}

/** The engine that the user's shell selects now. Nothing is sent to it. */
export async function currentEndpoint({ signal }: Operation = {}): Promise<Endpoint> {
  const { DOCKER_HOST, DOCKER_CONTEXT } = process.env;
  if (DOCKER_HOST) {
    const set = SELECTORS.filter((name) => process.env[name]).map((name) => [name, process.env[name]]);
    return { engine: Object.fromEntries(set) as Engine, remoteHost: remoteHostOf(DOCKER_HOST) };
  }
  const format = '--format={{.Name}} {{.Endpoints.docker.Host}}';
  const output = await docker({}, ['context', 'inspect', format], { signal });
  const [name = DOCKER_CONTEXT, host = ''] = output.trim().split(' ');
  return { engine: { DOCKER_CONTEXT: name }, remoteHost: remoteHostOf(host) };
}

function remoteHostOf(address: string): string | undefined {
  if (!/^(tcp|ssh|https?):/.test(address) || !URL.canParse(address)) return undefined;
  const { hostname } = new URL(address);
  return /^(localhost|127\.[\d.]+|\[::1\])$/.test(hostname) ? undefined : hostname;
}
