import type { Operation } from '../system/operation.ts';
import { type Engine, tryDocker } from './engine.ts';
import { mountFlag } from './mounts.ts';

export interface ChownRequest {
  folder: string;
  /** Relative to `folder`. Default: everything in it. */
  paths?: readonly string[];
  /** Has the wanted owner. That is read inside the container, because rootless Docker shows other numbers there. */
  ownedFolder: string;
  /** The first that has a shell is used. */
  images: readonly string[];
}

export async function chownFiles(
  engine: Engine,
  { folder, paths, ownedFolder, images }: ChownRequest,
  { signal }: Operation,
): Promise<void> {
  const options = ['--rm', '--interactive', '--network=none', '--user=0', '--entrypoint=sh'];
  const mounts = [
    mountFlag({ source: folder, target: '/folder', writable: true }),
    mountFlag({ source: ownedFolder, target: '/owned' }),
  ];
  const owner = '"$(stat -c %u:%g /owned)"';
  const script = paths ? `xargs -0 chown -h ${owner}` : `chown -hR ${owner} /folder`;
  const input = paths?.map((path) => `/folder/${path}\0`).join('');
  for (const image of images) {
    const args = ['run', ...options, ...mounts, '--', image, '-c', script];
    if ((await tryDocker(engine, args, { signal, input })).status === 0) return;
  }
}
