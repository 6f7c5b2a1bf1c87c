import type { Engine } from '../../docker/engine.ts';
import { buildImage, findImage, type Image, pullImage } from '../../docker/images.ts';
import { AGENT_BASE, AGENT_PIN } from '../../docker/labels.ts';
import { AGENT_KINDS, type AgentKindName } from '../../project/agent-kinds.ts';
import { loadCatalog } from '../../sandbox/catalog.ts';
import { findProject } from '../../sandbox/worktree/identity.ts';
import { hasCode, KtrdrError, messageOf } from '../../system/errors.ts';
import { withLock } from '../../system/lock.ts';
import { type Operation, progress } from '../../system/operation.ts';
import { chooseKind, DEFAULT_KIND, defaultImage, KINDS } from '../kinds/kinds.ts';
import dockerfile from './Dockerfile?raw';

export interface AgentImageOptions extends Operation {
  engine?: Engine;
  /** The agent to install. Default: the `agent.kind` of the project that `cwd` is in, or else Claude Code. */
  agent?: AgentKindName;
  cwd?: string;
  /** Another release of the default agent than the tested one. */
  claudeCodeVersion?: string;
  /** Another name than the default image's, for `agent.image`. */
  tag?: string;
  /** A Debian or Ubuntu image with Node.js and npm. */
  base?: string;
  /** False fetches everything again. */
  cache?: boolean;
}

/** The agent whose default image has this name, if any. */
export function agentOfImage(image: string): AgentKindName | undefined {
  return AGENT_KINDS.find((name) => defaultImage(KINDS[name]) === image);
}

/** Builds an agent's default image, and returns its name. */
export async function buildAgentImage(options: AgentImageOptions = {}): Promise<string> {
  const kind = chooseKind({}, options.agent ?? (await projectsAgent(options)));
  const { engine = {}, tag = defaultImage(kind), base, claudeCodeVersion, cache = true } = options;
  if (claudeCodeVersion && kind !== DEFAULT_KIND) {
    const hint = `For another release of ${kind.title}, install it in an image of your own, and name that as agent.image.`;
    throw new KtrdrError('usage', `--claude-code-version doesn't apply to ${kind.title}`, { hint });
  }
  const args = {
    ...(base && { BASE_IMAGE: base }),
    ...(kind.install && { PACKAGE: kind.install.name, VERSION: claudeCodeVersion ?? kind.install.version }),
    PROGRAM: kind.program,
  };
  const labels = {
    [AGENT_PIN]: claudeCodeVersion ? '' : (kind.install?.version ?? ''),
    [AGENT_BASE]: base ?? '',
  };
  progress(options, `Building the image ${tag}, which can take a few minutes...`);
  await buildImage(engine, { tag, dockerfile, args, labels, cache }, options).catch(
    unavailable(
      `The image ${tag} could not be built`,
      "The build needs its base image, apt, PyPI and npm. Choose another base with 'ktrdr agent build --base IMAGE', or name an image of your own as agent.image in ktrdr.yaml.",
    ),
  );
  return tag;
}

async function projectsAgent(options: AgentImageOptions): Promise<AgentKindName | undefined> {
  if (!options.cwd || options.claudeCodeVersion) return undefined;
  const { all } = await loadCatalog(options);
  return (await findProject(options.cwd, all))?.settings.agent.kind;
}

/** Builds the default image, or pulls another, unless the engine has it. A default image is rebuilt when its pin has changed. */
export async function ensureImage(engine: Engine, image: string, operation: Operation): Promise<void> {
  if (isCurrent(image, await findImage(engine, image, operation))) return;
  // Agents that start together need one build between them.
  await withLock('coding-agent-image', operation, async () => {
    const found = await findImage(engine, image, operation);
    if (isCurrent(image, found)) return;
    const agent = agentOfImage(image);
    if (agent) {
      const { signal, onEvent } = operation;
      await buildAgentImage({ signal, onEvent, engine, agent, base: found?.labels[AGENT_BASE] });
      return;
    }
    progress(operation, `Pulling the image ${image}...`);
    const hint = "Build it, or correct agent.image in the main checkout's ktrdr.yaml.";
    await pullImage(engine, image, operation).catch(
      unavailable(`The image ${image} isn't here, and could not be pulled`, hint),
    );
  });
}

/** An image without a pin is the user's choice. */
export function isCurrent(name: string, image: Image | undefined): boolean {
  const [agent, pin] = [agentOfImage(name), image?.labels[AGENT_PIN]];
  return image !== undefined && (!agent || !pin || pin === KINDS[agent].install?.version);
}

export function missingPrograms(image: string, missing: readonly string[]): KtrdrError {
  return new KtrdrError('agent-image-unfit', `The image ${image} lacks ${missing.join(', ')}`, {
    hint: "An agent's image needs sh, git, Node.js 18 or later, and the agent's program, all on its PATH for any user.",
  });
}

function unavailable(headline: string, hint: string): (cause: unknown) => never {
  return (cause) => {
    if (!hasCode(cause, 'docker-failed')) throw cause;
    throw new KtrdrError('agent-image-unavailable', `${headline}\n${messageOf(cause)}`, { hint, cause });
  };
}
