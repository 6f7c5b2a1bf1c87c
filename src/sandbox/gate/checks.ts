import { presetChecks } from '../../project/preset.ts';
import { type HttpCheck, SETTINGS_FILE } from '../../project/settings.ts';
import { KtrdrError } from '../../system/errors.ts';
import { isOnOwnNetwork, routedHost, routerName } from '../overlay/closed-network.ts';
import { portOf, type SandboxPort } from '../record/sandbox.ts';
import { isUntrusted } from '../record/trust.ts';
import type { Stack } from '../stack/stack.ts';

/** Something besides its own health command that a service must pass. */
export type Check = { service: string; exec: string } | (HttpCheck & { port: SandboxPort });

/** The checks of `ready:` and of the preset. One that can never pass is an error before anything starts. */
export function planChecks({ sandbox, settings, model }: Stack): Check[] {
  const invalid = (problem: string, hint: string) =>
    new KtrdrError('config-invalid', `${SETTINGS_FILE}: ready: ${problem}`, { hint });
  const unknown = settings.ready.find(({ service }) => !Object.hasOwn(model.services, service));
  const names = Object.keys(model.services).join(', ');
  if (unknown && !settings.inherited)
    throw invalid(`there is no service "${unknown.service}"`, `The services are: ${names}.`);

  const isActive = ({ service }: { service: string }) =>
    sandbox.services.some(({ name }) => name === service);
  const ready = settings.ready.filter(isActive);
  const requests: HttpCheck[] = [
    ...(sandbox.preset ? presetChecks(sandbox.ports.filter(isActive)) : []),
    ...ready.flatMap(({ service, http }) => (http ? [{ service, path: http }] : [])),
  ];
  const withPort = (check: HttpCheck): Check => {
    const port =
      sandbox.ports.find(({ variable }) => variable === check.variable) ?? portOf(sandbox, check.service);
    if (port) return { ...check, port };
    const problem = `${check.service} publishes no TCP port to ask for ${check.path}`;
    throw invalid(problem, "Publish one, or use 'exec'.");
  };
  return [
    ...ready.flatMap(({ service, exec }) => (exec ? [{ service, exec }] : [])),
    // A remote engine's ports are not reachable from here.
    ...(sandbox.remoteHost ? [] : requests.map(withPort)),
  ];
}

/** The published TCP ports of a service. With no other check, it must listen on one of them. */
export interface Listeners {
  /** The ports inside the container. */
  targets: number[];
  /** Those that this machine can connect to: not a remote engine's, or the random ones of replicas. */
  published: SandboxPort[];
  /** On a closed network, the container that has the published ports, and its name for the service. */
  router?: { container: string; host: string };
}

export function listenersOf({ sandbox, settings, model }: Stack, name: string): Listeners {
  if (settings.ready.some(({ service, listens }) => service === name && listens === false))
    return { targets: [], published: [] };
  const declared = model.services[name]?.ports?.filter(({ protocol = 'tcp' }) => protocol === 'tcp') ?? [];
  const published = sandbox.ports.filter(({ service, protocol }) => service === name && protocol === 'tcp');
  const targets = (published.length > 0 ? published : declared).map(({ target }) => target);
  const isRouted = isUntrusted(sandbox.id) && isOnOwnNetwork(model.services[name] ?? {}, { model, sandbox });
  const router = isRouted ? { container: routerName(sandbox), host: routedHost(name) } : undefined;
  return { targets: [...new Set(targets)], published: sandbox.remoteHost ? [] : published, router };
}
