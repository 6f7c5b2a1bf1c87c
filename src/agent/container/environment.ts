import { allPorts, portOf, type Sandbox } from '../../sandbox/record/sandbox.ts';
import { expand } from '../../sandbox/stack/variables.ts';
import { STAND_IN_KEY } from '../kinds/kind.ts';
import type { ModelAccess } from '../models/access.ts';
import { INSIDE } from './mounts.ts';

/** The ports, inside the container, of what ktrdr itself serves to the agent. */
export interface RelayPorts {
  proxy: number;
  stack: number;
  models: ModelPort[];
}

interface ModelPort {
  access: ModelAccess;
  port: number;
}

// Just above the range from which Linux picks a free port.
const FIRST_RELAY_PORT = 61_000;
const DIRECT_HOSTS = 'localhost,127.0.0.1,::1,host.docker.internal';

export function chooseRelayPorts(
  { ports }: Pick<Sandbox, 'ports'>,
  apis: readonly ModelAccess[],
): RelayPorts {
  let first = FIRST_RELAY_PORT;
  const taken = ports.flatMap(({ published, original = published }) => [published, original]);
  while (taken.some((port) => port >= first && port < first + 2 + apis.length)) first++;
  return {
    proxy: first,
    stack: first + 1,
    models: apis.map((access, index) => ({ access, port: first + 2 + index })),
  };
}

export function baseUrlOf({ access, port }: ModelPort): string {
  return `http://127.0.0.1:${port}${access.api.basePath}`;
}

/** How the agent reaches its stack. */
export function stackVariables(sandbox: Sandbox): Record<string, string> {
  const main = portOf(sandbox, sandbox.mainService);
  return {
    ...Object.fromEntries(allPorts(sandbox).map(({ variable, published }) => [variable, String(published)])),
    ...(main && { KTRDR_API_URL: `http://host.docker.internal:${main.published}` }),
  };
}

/** The variables that follow the stack, and then `agent.env`. `hosts` are the services' names, which need no proxy. */
export function projectVariables(
  sandbox: Sandbox,
  hosts: readonly string[],
  configured: Record<string, string> = {},
): Record<string, string> {
  const own = stackVariables(sandbox);
  const direct = [DIRECT_HOSTS, ...hosts].join(',');
  const added = Object.entries(configured).map(([name, value]) => [name, expand(value, own)]);
  return { ...own, no_proxy: direct, NO_PROXY: direct, ...Object.fromEntries(added) };
}

/** The container's other variables, whatever its agent. */
export function containerVariables(ports: RelayPorts): Record<string, string> {
  return {
    ...proxyVariables(`http://127.0.0.1:${ports.proxy}`),
    ...Object.fromEntries(ports.models.flatMap((model) => Object.entries(modelVariables(model)))),
    HOME: INSIDE.home,
    LANG: 'C.UTF-8',
    KTRDR_STACK_URL: `http://127.0.0.1:${ports.stack}`,
    // Looking for updates would only be refused, with a notice each time.
    NPM_CONFIG_UPDATE_NOTIFIER: 'false',
    PIP_DISABLE_PIP_VERSION_CHECK: '1',
  };
}

/** The stand-in goes in the variable that has the user's credential, so that the agent signs in the same way. */
function modelVariables(model: ModelPort): Record<string, string> {
  const { api, credential, isConfigured } = model.access;
  const variable = credential?.variable ?? api.credentialVariables[0];
  return { [api.baseUrlVariable]: baseUrlOf(model), ...(isConfigured && { [variable]: STAND_IN_KEY }) };
}

/** All of them are set, or the docker CLI would add the user's own proxies, passwords included. */
function proxyVariables(url: string): Record<string, string> {
  const values = { http_proxy: url, https_proxy: url, ftp_proxy: '', all_proxy: '', no_proxy: DIRECT_HOSTS };
  const upperCase = Object.entries(values).map(([name, value]) => [name.toUpperCase(), value]);
  return { ...values, ...Object.fromEntries(upperCase) };
}
