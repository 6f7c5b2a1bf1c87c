import type { Operation } from '../system/operation.ts';
import { docker, type Engine } from './engine.ts';
import { SANDBOX } from './labels.ts';
import { mountFlag } from './mounts.ts';

export interface FolderCopy {
  from: string;
  to: string;
  /** Relative to both. */
  folders: readonly string[];
  image: string;
  sandboxId: string;
}

/** The owner is read inside the container, because rootless Docker shows other numbers there. */
const SCRIPT = `for folder; do
  rm -rf "/to/$folder"
  cp -pRP "/from/$folder" "/to/$folder"
  chown -hR "$(stat -c %u:%g /to)" "/to/$folder"
done`;

/** Replaces folders with copies. It runs in a container, so a symlink that appears meanwhile leads to no file of the host's. */
export async function copyInContainer(
  engine: Engine,
  { from, to, folders, image, sandboxId }: FolderCopy,
  { signal }: Operation,
): Promise<void> {
  const options = ['--rm', '--init', '--network=none', '--user=0', `--label=${SANDBOX}=${sandboxId}`];
  const mounts = [
    mountFlag({ source: from, target: '/from' }),
    mountFlag({ source: to, target: '/to', writable: true }),
  ];
  const command = ['--entrypoint=sh', '--', image, '-ec', SCRIPT, 'copy', ...folders];
  await docker(engine, ['run', ...options, ...mounts, ...command], { signal });
}
