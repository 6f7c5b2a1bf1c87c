import type { Operation } from '../system/operation.ts';
import { type Engine, tryDocker } from './engine.ts';
import { mountFlag } from './mounts.ts';

/**
 * Changes the owner of everything in `folder` to that of `ownedFolder`, using the first of `images` that has a shell.
 * The owner is read inside the container, because rootless Docker shows other numbers there.
 */
export async function chownFiles(
  engine: Engine,
  { folder, ownedFolder, images }: { folder: string; ownedFolder: string; images: readonly string[] },
  { signal }: Operation,
): Promise<void> {
  const options = ['--rm', '--network=none', '--user=0', '--entrypoint=sh'];
  const mounts = [
    mountFlag({ source: folder, target: '/folder', writable: true }),
    mountFlag({ source: ownedFolder, target: '/owned' }),
  ];
  const script = 'chown -hR "$(stat -c %u:%g /owned)" /folder';
  for (const image of images) {
    const args = ['run', ...options, ...mounts, '--', image, '-c', script];
    if ((await tryDocker(engine, args, { signal })).status === 0) return;
  }
}
