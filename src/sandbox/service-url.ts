import { KtrdrError } from '../system/errors.ts';
import { portOf, type Sandbox, urlOf } from './sandbox.ts';

/** `http://localhost:PORT` for a service's first TCP port. Default: the main service. */
export function serviceUrl(sandbox: Sandbox, service = sandbox.mainService): string {
  const port = portOf(sandbox, service);
  if (port) return urlOf(port);
  const others = new Set(
    sandbox.ports.filter(({ protocol }) => protocol === 'tcp').map((other) => other.service),
  );
  const hint =
    others.size > 0
      ? `These have one: ${[...others].join(', ')}.`
      : "Add 'ports' to a service, then run 'ktrdr sandbox up'.";
  throw new KtrdrError('no-port', `${service ?? 'The main service'} has no published TCP port`, { hint });
}
