// The builds that aren't left to `docker compose up`.
import { compose } from '../../docker/compose.ts';
import { imageId } from '../../docker/images.ts';
import { activeServices } from '../../docker/model.ts';
import { forwardOutput, type Operation } from '../../system/operation.ts';
import { imageOf, imagesToBuildFirst } from '../overlay/images.ts';
import { engineOf } from '../record/sandbox.ts';
import { isUntrusted, readTrust } from '../record/trust.ts';
import { baseImagesOf } from '../stack/dockerfiles.ts';
import type { ApprovedStack } from '../trust/approval.ts';
import { pathsReadBy } from '../trust/links.ts';
import { approvedProject } from './approved-project.ts';
import { withCheckedPaths } from './checked-paths.ts';

type BuildOptions = Operation & { build?: boolean };

export async function buildImages(stack: ApprovedStack, options: BuildOptions): Promise<void> {
  const batches = await dueBuilds(stack, options);
  if (batches.length === 0) return;
  const output = { signal: options.signal, onLine: forwardOutput(options) };
  await withCheckedPaths(stack.sandbox, pathsReadBy(stack), { ...options, mayStop: true }, async () => {
    for (const services of batches)
      await compose(approvedProject(stack), ['build', '--', ...services], output);
  });
}

/**
 * The services to build, in batches. Compose builds all at once, and none whose profile is off, so the images that
 * others need go first. An untrusted sandbox's other images follow, as `up` can't run beside paused containers.
 */
export async function dueBuilds(stack: ApprovedStack, options: BuildOptions): Promise<string[][]> {
  const { sandbox, model } = stack;
  const rebuildsAll = options.build || readTrust(sandbox.id).outdated;
  const due = async (services: string[]) => {
    const found: string[] = [];
    for (const name of services) {
      const isForced = rebuildsAll || model.services[name]?.pull_policy === 'build';
      if (isForced || !(await imageId(engineOf(sandbox), imageOf(name, stack) ?? '', options)))
        found.push(name);
    }
    return found;
  };
  const first = imagesToBuildFirst({ sandbox, model, baseImages: baseImagesOf(model, sandbox) });
  const others = isUntrusted(sandbox.id) ? buildersInUse(stack).filter((name) => !first.includes(name)) : [];
  return [...(await due(first)).map((name) => [name]), await due(others)].filter(({ length }) => length > 0);
}

/** The services that build an image which an active service runs. */
function buildersInUse(stack: ApprovedStack): string[] {
  const { sandbox, model } = stack;
  const images = activeServices(model, sandbox.profiles).map((name) => imageOf(name, stack));
  return Object.keys(model.services).filter(
    (name) => model.services[name]?.build && images.includes(imageOf(name, stack)),
  );
}
