import type { Operation } from '../system/operation.ts';
import { type Engine, tryDocker } from './engine.ts';

/**
 * Gives everything in `folder` to the owner of `ownedFolder`, through the first of `images` that has a shell.
 * The owner is read inside the container, because rootless Docker shows other numbers there.
 */
export async function reclaimFiles(
  engine: Engine,
  { folder, ownedFolder, images }: { folder: string; ownedFolder: string; images: readonly string[] },
  { signal }: Operation,
): Promise<void> {
  const options = ['--rm', '--network=none', '--user=0', '--entrypoint=sh'];
  const mounts = [bindMount(folder, '/folder'), `${bindMount(ownedFolder, '/owned')},readonly`];
  const script = 'chown -hR "$(stat -c %u:%g /owned)" /folder';
  for (const image of images) {
    const { status } = await tryDocker(engine, ['run', ...options, ...mounts, '--', image, '-c', script], {
      signal,
    });
    if (status === 0) return;
  }
}

/** `--mount` is read as CSV, so a path is quoted to keep its commas. */
function bindMount(source: string, target: string): string {
  return `--mount=type=bind,"source=${source.replaceAll('"', '""')}",target=${target}`;
}
