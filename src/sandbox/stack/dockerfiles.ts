// Reads the services' Dockerfiles, and writes the copies that build on the sandbox's own images.
import { rmSync } from 'node:fs';
import { resolve } from 'node:path';
import { type BaseImage, baseImages, replaceBaseImages } from '../../docker/images.ts';
import type { ComposeModel, ComposeService } from '../../docker/model.ts';
import { isRegularFile, readBytes, realPath, writeAtomic } from '../../system/files.ts';
import type { DockerfileCopy } from '../overlay/draft.ts';
import { inSandbox } from '../overlay/mounts.ts';
import type { Sandbox } from '../record/sandbox.ts';

type Build = NonNullable<ComposeService['build']>;

/** The base images of each built service. A remote or missing Dockerfile has none. */
export function baseImagesOf({ services }: ComposeModel, sandbox: Sandbox): Map<string, BaseImage[]> {
  return new Map(
    Object.entries(services).flatMap(([name, { build }]) =>
      build ? [[name, baseImages(dockerfileOf(build, sandbox).replaceAll('\r', ''), build.args)]] : [],
    ),
  );
}

export function writeDockerfiles(
  copies: readonly DockerfileCopy[],
  model: ComposeModel,
  sandbox: Sandbox,
): void {
  for (const { path, service, images } of copies) {
    const { build = {} } = model.services[service] ?? {};
    writeAtomic(path, Buffer.from(replaceBaseImages(dockerfileOf(build, sandbox), images), 'latin1'));
    // A Dockerfile's own ignore file is found by its name.
    const ignored = readIfFile(`${pathOf(build, sandbox)}.dockerignore`);
    if (ignored) writeAtomic(`${path}.dockerignore`, Buffer.from(ignored, 'latin1'));
    else rmSync(`${path}.dockerignore`, { force: true });
  }
}

/** One character for each byte, without a byte order mark. */
export function dockerfileOf(build: Build, sandbox: Sandbox): string {
  if (build.dockerfile_inline) return Buffer.from(build.dockerfile_inline).toString('latin1');
  return readIfFile(pathOf(build, sandbox)).replace(/^\xEF\xBB\xBF/, '');
}

function pathOf({ context = '', dockerfile = 'Dockerfile' }: Build, sandbox: Sandbox): string {
  return inSandbox(resolve(context, dockerfile), sandbox);
}

function readIfFile(path: string): string {
  const file = realPath(path);
  return isRegularFile(file) ? readBytes(file, 16) : '';
}
