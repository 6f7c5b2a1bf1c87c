import { distrustSandbox } from '../sandbox/distrust.ts';
import { connectAddress, engineOf, type Sandbox } from '../sandbox/record/sandbox.ts';
import { trustedSettingsOf } from '../sandbox/record/settings.ts';
import { parseAllowList } from '../system/egress/allow.ts';
import { allowProxy } from '../system/egress/allow-proxy.ts';
import { KtrdrError } from '../system/errors.ts';
import { notice, type Operation } from '../system/operation.ts';
import { lines } from '../system/text.ts';
import { chooseRelayPorts, containerVariables, stackVariables } from './container/environment.ts';
import { DEFAULT_IMAGE, ensureImage, missingPrograms } from './container/image.ts';
import { launch } from './container/launch.ts';
import { INSIDE } from './container/mounts.ts';
import type { Processes } from './container/processes.ts';
import { PrivateGit } from './git/private-git.ts';
import type { Adapter } from './kinds/adapter.ts';
import { briefing, claudeCodeAdapter } from './kinds/claude-code/adapter.ts';
import { commandAdapter } from './kinds/command/adapter.ts';
import { missingCredential, modelAccess } from './models/anthropic.ts';
import { ModelGateway } from './relay/model-gateway.ts';
import { toAddress, toServer } from './relay/router.ts';
import { stackServer } from './relay/stack-command.ts';
import type { AgentStartOptions } from './types.ts';

const MAX_WARNINGS = 100;

/** What a running container is made of. */
export interface Parts {
  adapter: Adapter;
  variables: Record<string, string>;
  gateway: ModelGateway;
  processes: Processes;
  git: PrivateGit;
}

/** Starts the container, connects it to all that it may reach, and checks it from inside. */
export async function setUp(given: Sandbox, options: AgentStartOptions): Promise<Parts> {
  const { image = DEFAULT_IMAGE, allow, command } = (await trustedSettingsOf(given)).agent;
  const access = modelAccess(process.env);
  if (options.requireAgent && !command && !access.credential) throw missingCredential();
  const sandbox = await distrustSandbox(given, options);

  const variables = stackVariables(sandbox);
  const adapter = command ? commandAdapter(command) : claudeCodeAdapter(briefing(variables, allow));
  const warn = warnOnce(options);
  const gateway = new ModelGateway(access, warn);
  const own = chooseRelayPorts(sandbox);
  const tcpPorts = sandbox.ports.filter(({ protocol }) => protocol === 'tcp');
  const routes = new Map([
    ...tcpPorts.map((port) => [port.published, toAddress(connectAddress(port), port.published)] as const),
    [own.model, toServer(gateway.server)],
    [own.proxy, toServer(allowProxy(parseAllowList(allow), warn, process.env))],
    [own.stack, toServer(stackServer(sandbox))],
  ]);
  const env = { ...variables, ...containerVariables(own, access.credential?.variable, process.env) };

  await ensureImage(engineOf(sandbox), image, options);
  const processes = await launch(sandbox, { image, env, routes }, options);
  try {
    await checkContainer(processes, image, options.requireAgent ? ['git', adapter.program] : ['git']);
    const git = await PrivateGit.open(sandbox, processes, options);
    options.signal?.throwIfAborted();
    return { adapter, variables, gateway, processes, git };
  } catch (error) {
    await processes.close();
    throw error;
  }
}

async function checkContainer(processes: Processes, image: string, programs: string[]): Promise<void> {
  const { status, stdout, stderr } = await processes.script([`${INSIDE.kit}/prepare.sh`, ...programs]);
  const problems = lines(stdout);
  const missing = problems.flatMap((line) => /^missing (.*)/.exec(line)?.[1] ?? []);
  if (missing.length > 0) throw missingPrograms(image, missing);
  if (problems.includes('uncovered')) {
    throw new KtrdrError('agent-mount-dropped', "Docker dropped the mount that hides the project's .git", {
      hint: 'Update Docker Desktop, or choose another file sharing implementation in its settings.',
    });
  }
  if (problems.length > 0 || status !== 0) {
    throw new KtrdrError('agent-cannot-write', `The agent can't write to its folders\n${stderr}`.trim(), {
      hint: "Run ktrdr as the user who owns the sandbox's folder. Docker's userns-remap and SELinux labels can also be the cause.",
    });
  }
}

/** A package manager repeats a refused request hundreds of times. */
function warnOnce(operation: Operation): (message: string, hint: string) => void {
  const shown = new Set<string>();
  return (message, hint) => {
    if (shown.has(message) || shown.size === MAX_WARNINGS) return;
    shown.add(message);
    notice(operation, { code: 'request-refused', subject: 'agent', message, hint });
  };
}
