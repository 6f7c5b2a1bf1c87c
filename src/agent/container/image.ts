import type { Engine } from '../../docker/engine.ts';
import { buildImage, imageId, pullImage } from '../../docker/images.ts';
import { hasCode, KtrdrError, messageOf } from '../../system/errors.ts';
import { withLock } from '../../system/lock.ts';
import { type Operation, progress } from '../../system/operation.ts';
import dockerfile from './Dockerfile?raw';

export const DEFAULT_IMAGE = 'ktrdr-coding-agent';

export interface AgentImageOptions extends Operation {
  engine?: Engine;
  /** Another name than the default image's, for `agent.image`. */
  tag?: string;
  /** A Debian or Ubuntu image with Node.js and npm. */
  base?: string;
  /** False fetches everything again. */
  cache?: boolean;
  claudeCodeVersion?: string;
}

/** Builds the default image, and returns its name. */
export async function buildAgentImage(options: AgentImageOptions = {}): Promise<string> {
  const { engine = {}, tag = DEFAULT_IMAGE, base, claudeCodeVersion, cache = true } = options;
  const args = {
    ...(base && { BASE_IMAGE: base }),
    ...(claudeCodeVersion && { CLAUDE_CODE_VERSION: claudeCodeVersion }),
  };
  progress(options, `Building the image ${tag}, which can take a few minutes...`);
  await buildImage(engine, { tag, dockerfile, args, cache }, options).catch(
    unavailable(
      `The image ${tag} could not be built`,
      "The build needs its base image, apt, PyPI and npm. Choose another base with 'ktrdr agent build --base IMAGE', or name an image of your own as agent.image in ktrdr.yaml.",
    ),
  );
  return tag;
}

/** Builds the default image, or pulls another, unless the engine has it. */
export async function ensureImage(engine: Engine, image: string, operation: Operation): Promise<void> {
  if (await imageId(engine, image, operation)) return;
  // Agents that start together need one build between them.
  await withLock('coding-agent-image', operation, async () => {
    if (await imageId(engine, image, operation)) return;
    if (image === DEFAULT_IMAGE) {
      await buildAgentImage({ ...operation, engine });
      return;
    }
    progress(operation, `Pulling the image ${image}...`);
    const hint = "Build it, or correct agent.image in the main checkout's ktrdr.yaml.";
    await pullImage(engine, image, operation).catch(
      unavailable(`The image ${image} isn't here, and could not be pulled`, hint),
    );
  });
}

export function missingPrograms(image: string, missing: readonly string[]): KtrdrError {
  return new KtrdrError('agent-image-unfit', `The image ${image} lacks ${missing.join(', ')}`, {
    hint: "An agent's image needs sh, git, Node.js 18 or later, and claude or the program of agent.command, all on its PATH for any user.",
  });
}

function unavailable(headline: string, hint: string): (cause: unknown) => never {
  return (cause) => {
    if (!hasCode(cause, 'docker-failed')) throw cause;
    throw new KtrdrError('agent-image-unavailable', `${headline}\n${messageOf(cause)}`, { hint, cause });
  };
}
