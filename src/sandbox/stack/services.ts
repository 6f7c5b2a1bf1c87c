import { listServiceContainers } from '../../docker/containers.ts';
import type { ComposeModel } from '../../docker/model.ts';
import { PRESET_COMPOSE_FILE } from '../../project/preset.ts';
import { SETTINGS_FILE } from '../../project/settings.ts';
import { KtrdrError } from '../../system/errors.ts';
import type { Operation } from '../../system/operation.ts';
import { engineOf, mainPortOf, portOf, type Sandbox, urlOf } from '../record/sandbox.ts';

export function noComposeFile({ path }: Sandbox): KtrdrError {
  return new KtrdrError('no-compose-file', `No docker-compose file found in ${path}`, {
    hint: `Add a compose.yaml or ${PRESET_COMPOSE_FILE}, or name your files under 'compose' in ${SETTINGS_FILE}. A new worktree has only committed files.`,
  });
}

/** Throws when every service is behind a profile that is off. */
export function assertHasServices({ services }: Sandbox, model: ComposeModel): void {
  const profiles = [
    ...new Set(Object.values(model.services).flatMap((service) => service.profiles ?? [])),
  ].sort();
  if (services.length > 0 || profiles.length === 0) return;
  throw new KtrdrError(
    'no-active-service',
    `No service is active, as each is behind a profile: ${profiles.join(', ')}`,
    {
      hint: `Choose one: put 'profiles: [${profiles[0]}]' in ${SETTINGS_FILE}, or COMPOSE_PROFILES=${profiles[0]} in .env.`,
    },
  );
}

export function unknownService({ name, services }: Sandbox, service: string): KtrdrError {
  const hint =
    services.length > 0
      ? `Its services are: ${services.map((known) => known.name).join(', ')}.`
      : "Run 'ktrdr sandbox up' first.";
  const message = `Sandbox ${name} has no service ${JSON.stringify(service)}`;
  return new KtrdrError('unknown-service', message, { hint });
}

/** `http://localhost:PORT` for a service's first TCP port. A program's port goes by its variable. */
export function serviceUrl(sandbox: Sandbox, name?: string): string {
  const service = name ?? sandbox.mainService;
  const ofProgram = sandbox.programPorts?.find(({ variable }) => variable === name);
  const port = name === undefined ? mainPortOf(sandbox) : (portOf(sandbox, name) ?? ofProgram);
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

export async function runningContainer(
  sandbox: Sandbox,
  service: string,
  operation: Operation,
): Promise<string> {
  if (sandbox.composeFiles.length === 0) throw noComposeFile(sandbox);
  const all = await listServiceContainers(engineOf(sandbox), sandbox.id, operation);
  const own = all
    .filter((container) => container.service === service)
    .sort((a, b) => a.name.localeCompare(b.name));
  const running = own.find(({ state }) => state === 'running');
  if (running) return running.id;
  const mayExist =
    own.length > 0 || sandbox.services.length === 0 || sandbox.services.some(({ name }) => name === service);
  if (!mayExist) throw unknownService(sandbox, service);
  const hint = `Start it with 'ktrdr sandbox up', or see why it stopped: ktrdr sandbox logs ${service}`;
  throw new KtrdrError('service-not-running', `Service ${service} is not running`, { hint });
}
