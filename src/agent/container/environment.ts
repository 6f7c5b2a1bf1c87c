import { portOf, type Sandbox } from '../../sandbox/record/sandbox.ts';
import { INSIDE } from './mounts.ts';

/** The ports, inside the container, of what ktrdr itself serves to the agent. */
export interface RelayPorts {
  model: number;
  proxy: number;
  stack: number;
}

// Just above the range from which Linux picks a free port.
const FIRST_RELAY_PORT = 61_000;
const PLACEHOLDER = 'added-by-ktrdr';
const FORWARDED_VARIABLES =
  /^(ANTHROPIC_(\w+_)?MODEL|CLAUDE_CODE_(MAX_RETRIES|MAX_OUTPUT_TOKENS|SUBAGENT_MODEL))$/;

export function chooseRelayPorts({ ports }: Pick<Sandbox, 'ports'>): RelayPorts {
  let first = FIRST_RELAY_PORT;
  while (ports.some(({ published }) => published >= first && published < first + 3)) first++;
  return { model: first, proxy: first + 1, stack: first + 2 };
}

/** How the agent reaches its stack. */
export function stackVariables(sandbox: Sandbox): Record<string, string> {
  const main = portOf(sandbox, sandbox.mainService);
  return {
    ...Object.fromEntries(sandbox.ports.map(({ variable, published }) => [variable, String(published)])),
    ...(main && { KTRDR_API_URL: `http://host.docker.internal:${main.published}` }),
  };
}

/** The container's other variables. `credentialVariable` gets a placeholder, so Claude Code signs in the same way. */
export function containerVariables(
  ports: RelayPorts,
  credentialVariable: string | undefined,
  hostEnv: NodeJS.ProcessEnv,
): Record<string, string> {
  const forwarded = Object.entries(hostEnv).filter(([name]) => FORWARDED_VARIABLES.test(name));
  return {
    ...Object.fromEntries(forwarded.map(([name, value = '']) => [name, value])),
    ...proxyVariables(`http://127.0.0.1:${ports.proxy}`),
    HOME: INSIDE.home,
    LANG: 'C.UTF-8',
    KTRDR_STACK_URL: `http://127.0.0.1:${ports.stack}`,
    ANTHROPIC_BASE_URL: `http://127.0.0.1:${ports.model}`,
    ...(credentialVariable && { [credentialVariable]: PLACEHOLDER }),
    // Looking for updates and plugins would only be refused, with a notice each time.
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: '1',
    NPM_CONFIG_UPDATE_NOTIFIER: 'false',
    PIP_DISABLE_PIP_VERSION_CHECK: '1',
    // Without it Claude Code won't skip its permission prompts as root, which is who we are under rootless Docker.
    IS_SANDBOX: '1',
  };
}

/** All of them are set, or the docker CLI would add the user's own proxies, passwords included. */
function proxyVariables(url: string): Record<string, string> {
  const direct = 'localhost,127.0.0.1,::1,host.docker.internal';
  const values = { http_proxy: url, https_proxy: url, ftp_proxy: '', all_proxy: '', no_proxy: direct };
  const upperCase = Object.entries(values).map(([name, value]) => [name.toUpperCase(), value]);
  return { ...values, ...Object.fromEntries(upperCase) };
}
