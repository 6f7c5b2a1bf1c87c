import { join } from 'node:path';
import { distrustSandbox } from '../sandbox/distrust.ts';
import { engineOf, type Sandbox } from '../sandbox/record/sandbox.ts';
import { trustedSettingsOf } from '../sandbox/record/settings.ts';
import { readRecord } from '../sandbox/record/store.ts';
import { isUntrusted } from '../sandbox/record/trust.ts';
import { secretMask } from '../sandbox/trust/secrets/mask.ts';
import { allowsAnyHost, parseAllowList } from '../system/egress/allow.ts';
import { allowProxy } from '../system/egress/allow-proxy.ts';
import { KtrdrError } from '../system/errors.ts';
import { notice, type Operation } from '../system/operation.ts';
import { lines } from '../system/text.ts';
import {
  baseUrlOf,
  chooseRelayPorts,
  containerVariables,
  projectVariables,
  stackVariables,
} from './container/environment.ts';
import { homeFiles, trustingHost } from './container/home.ts';
import { ensureImage, missingPrograms } from './container/image.ts';
import { launch } from './container/launch.ts';
import { agentPath, INSIDE, updateHosts } from './container/mounts.ts';
import { copyOwnFiles } from './container/own-files.ts';
import type { Processes } from './container/processes.ts';
import { PrivateGit } from './git/private-git.ts';
import { briefing } from './kinds/briefing.ts';
import type { Kind, Place } from './kinds/kind.ts';
import { accessOf, assertConfigured, chooseKind, defaultImage } from './kinds/kinds.ts';
import type { ModelAccess } from './models/access.ts';
import { LOCALHOST } from './relay/addresses.ts';
import { Meter } from './relay/meter.ts';
import { ModelGateway } from './relay/model-gateway.ts';
import { toServer } from './relay/router.ts';
import { stackServer } from './relay/stack-command.ts';
import { StackRoutes } from './relay/stack-routes.ts';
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
  image: string;
  stackRoutes: StackRoutes;
}

/** Starts the container, connects it to all that it may reach, and checks it from inside. */
export async function setUp(given: Sandbox, options: AgentStartOptions): Promise<Parts> {
  const { agent: settings } = await trustedSettingsOf(given);
  const hostEnv = process.env;
  const kind = chooseKind(settings, options.agent);
  const access = accessOf(kind, hostEnv);
  const allow = parseAllowList(settings.allow);
  if (options.requireAgent) assertConfigured(kind, access);
  const sandbox = options.keepTrust && !isUntrusted(given.id) ? given : await distrustSandbox(given, options);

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
  const env = { ...containerVariables(own), ...forKind.env, ...forHosts.env };

  const image = settings.image ?? defaultImage(kind);
  await ensureImage(engineOf(sandbox), image, options);
  copyOwnFiles(settings.home ?? [], join(agentPath(sandbox, 'kit'), 'home'), secretMask(sandbox), options);
  const { processes, relay } = await launch(sandbox, { image, env }, options);

  const stack = stackServer(sandbox, {
    onVerdict: (verdict) => (inbox.verdict = verdict),
    whilePaused: (work) => processes.whilePaused(work).finally(followStack),
  });
  const ownRoutes = [
    ...own.models.map((model) => [model.port, gateway.serverFor(model.access)] as const),
    [own.proxy, allowProxy(allow, warn, hostEnv)] as const,
    [own.stack, stack] as const,
  ].map(([port, server]) => [`${LOCALHOST}:${port}`, toServer(server)] as const);
  const stackRoutes = new StackRoutes(image);
  // Makes the container's addresses, host names and variables those of the stack as it is now.
  const followStack = async () => {
    const current = readRecord(sandbox.id);
    if (!current) return;
    const { routes, hosts } = await stackRoutes.find(current);
    updateHosts(current, hosts);
    processes.setVariables(projectVariables(current, [...hosts.keys()], settings.env));
    await relay.route(new Map([...routes, ...ownRoutes]));
  };
  processes.prepare = followStack;
  try {
    const programs = options.requireAgent ? ['git', kind.program] : ['git'];
    await prepareContainer(processes, image, programs, homeFiles(forKind, forHosts));
    const git = await PrivateGit.open(sandbox, processes, options);
    options.signal?.throwIfAborted();
    return {
      kind,
      place,
      access,
      inbox,
      variables,
      gateway,
      processes,
      git,
      image,
      stackRoutes,
    };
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
