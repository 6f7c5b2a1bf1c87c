import { compose } from '../../docker/compose.ts';
import { imageId } from '../../docker/images.ts';
import { forwardOutput, type Operation } from '../../system/operation.ts';
import { imageOf, imagesToBuildFirst } from '../overlay/images.ts';
import { engineOf } from '../record/sandbox.ts';
import { baseImagesOf } from '../stack/dockerfiles.ts';
import type { ApprovedStack } from '../trust/approval.ts';
import { approvedProject } from './approved-project.ts';

/** Compose builds all services at once, and none whose profile is off. So the images that others need go first. */
export async function buildBaseImages(
  stack: ApprovedStack,
  options: Operation & { build?: boolean },
): Promise<void> {
  const { sandbox, model } = stack;
  for (const service of imagesToBuildFirst({ sandbox, model, baseImages: baseImagesOf(model, sandbox) })) {
    if (!options.build && (await imageId(engineOf(sandbox), imageOf(service, stack) ?? '', options)))
      continue;
    const output = { signal: options.signal, onLine: forwardOutput(options) };
    await compose(approvedProject(stack), ['build', '--', service], output);
  }
}
