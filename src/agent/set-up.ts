import { distrustSandbox } from '../sandbox/distrust.ts';
import { connectAddress, engineOf, type Sandbox } from '../sandbox/record/sandbox.ts';
import { trustedSettingsOf } from '../sandbox/record/settings.ts';
import { allowsAnyHost, parseAllowList } from '../system/egress/allow.ts';
import { allowProxy } from '../system/egress/allow-proxy.ts';
import { KtrdrError } from '../system/errors.ts';
import { notice, type Operation } from '../system/operation.ts';
import { lines } from '../system/text.ts';
import { baseUrlOf, chooseRelayPorts, containerVariables, stackVariables } from './container/environment.ts';
import { homeFiles, trustingHost } from './container/home.ts';
import { defaultImage, ensureImage, missingPrograms } from './container/image.ts';
import { launch } from './container/launch.ts';
import { INSIDE } from './container/mounts.ts';
import type { Processes } from './container/processes.ts';
import { PrivateGit } from './git/private-git.ts';
import { briefing } from './kinds/briefing.ts';
import type { Kind, Place } from './kinds/kind.ts';
import { accessOf, assertConfigured, chooseKind } from './kinds/kinds.ts';
import type { ModelAccess } from './models/access.ts';
import { Meter } from './relay/meter.ts';
import { ModelGateway } from './relay/model-gateway.ts';
import { toAddress, toServer } from './relay/router.ts';
import { stackServer } from './relay/stack-command.ts';
import type { AgentStartOptions, AgentVerdict } from './types.ts';

const MAX_WARNINGS = 100;

/** What a running container is made of. */
export interface Parts {
  kind: Kind;
  place: Place;
  access: ModelAccess[];
  /** Where `stack verdict` leaves the agent's report. */
  inbox: { verdict?: AgentVerdict };
  variables: Record<string, string>;
  gateway: ModelGateway;
  processes: Processes;
  git: PrivateGit;
}

/** Starts the container, connects it to all that it may reach, and checks it from inside. */
export async function setUp(given: Sandbox, options: AgentStartOptions): Promise<Parts> {
  const { agent: settings } = await trustedSettingsOf(given);
  const hostEnv = process.env;
  const kind = chooseKind(settings, options.agent);
  const access = accessOf(kind, hostEnv);
  const allow = parseAllowList(settings.allow);
  if (options.requireAgent) assertConfigured(kind, access);
  const sandbox = await distrustSandbox(given, options);

  const warn = warnOnce(options);
  const gateway = new ModelGateway({
    allow,
    prices: settings.prices ?? {},
    env: hostEnv,
    warn,
    onEvent: options.onEvent,
  });
  gateway.meter = new Meter(options);
  const inbox: Parts['inbox'] = {};
  const own = chooseRelayPorts(sandbox, access);
  const tcpPorts = sandbox.ports.filter(({ protocol }) => protocol === 'tcp');
  const routes = new Map([
    ...tcpPorts.map((port) => [port.published, toAddress(connectAddress(port), port.published)] as const),
    ...own.models.map((model) => [model.port, toServer(gateway.serverFor(model.access))] as const),
    [own.proxy, toServer(allowProxy(allow, warn, hostEnv))],
    [own.stack, toServer(stackServer(sandbox, (verdict) => (inbox.verdict = verdict)))],
  ]);

  const variables = stackVariables(sandbox);
  const configured = own.models.filter((model) => model.access.isConfigured);
  const place: Place = {
    briefing: briefing(variables, settings.allow),
    baseUrls: Object.fromEntries(configured.map((model) => [model.access.api.id, baseUrlOf(model)])),
    maySearch: allowsAnyHost(allow),
    hostEnv,
  };
  const forKind = kind.configure(place);
  const forHosts = allow.length > 0 ? trustingHost(hostEnv) : {};
  const env = { ...variables, ...containerVariables(own), ...forKind.env, ...forHosts.env };

  const image = settings.image ?? defaultImage(kind);
  await ensureImage(engineOf(sandbox), image, options);
  const processes = await launch(sandbox, { image, env, routes }, options);
  try {
    const programs = options.requireAgent ? ['git', kind.program] : ['git'];
    await prepareContainer(processes, image, programs, homeFiles(forKind, forHosts));
    const git = await PrivateGit.open(sandbox, processes, options);
    options.signal?.throwIfAborted();
    return { kind, place, access, inbox, variables, gateway, processes, git };
  } catch (error) {
    await processes.close();
    throw error;
  }
}

async function prepareContainer(
  processes: Processes,
  image: string,
  programs: string[],
  home: string,
): Promise<void> {
  const { status, stdout, stderr } = await processes.script([`${INSIDE.kit}/prepare.sh`, ...programs], {
    input: home,
  });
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
