// A repository's own objects also hold its stashes, which may have ignored files, and whatever was ever staged or
// dropped. So untrusted code gets a copy, with only what the branches and tags reach.
import { chmodSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { readBytes, writeAtomic } from '../system/files.ts';
import { lines } from '../system/text.ts';
import { git } from './git.ts';
import { presentObjects } from './packs.ts';

export function makeObjectFolder(folder: string): void {
  for (const path of [folder, join(folder, 'pack')]) {
    mkdirSync(path, { recursive: true });
    // A container may read it as another user, whatever the umask.
    chmodSync(path, 0o755);
  }
}

/**
 * Adds to `folder` what the branches, tags and `commits` reach and it doesn't have yet.
 * Returns those refs as they were copied, in the format of `packed-refs`.
 */
export async function copyReachableObjects(
  { gitDir, commonDir }: { gitDir: string; commonDir: string },
  commits: readonly string[],
  folder: string,
): Promise<string> {
  const prefixes = ['refs/heads', 'refs/remotes', 'refs/tags'];
  const refs = await git({ gitDir }, ['for-each-ref', '--format=%(objectname) %(refname)', ...prefixes]);
  const tipsFile = join(folder, 'copied-tips');
  const copied = new Set(lines(readBytes(tipsFile, 64)));
  const wanted = [...commits, ...lines(refs).map((line) => line.replace(/ .*/, ''))].filter(
    (id) => !copied.has(id),
  );
  if (wanted.length === 0) return refs;

  // An earlier tip may have been pruned since.
  const present = await presentObjects(gitDir, [...wanted, ...copied]);
  const revisions = present.map((id) => `${copied.has(id) ? '^' : ''}${id}\n`).join('');
  // Git writes a pack in its object folder and then renames it, which fails between file systems.
  const env = {
    GIT_OBJECT_DIRECTORY: folder,
    GIT_ALTERNATE_OBJECT_DIRECTORIES: `"${join(commonDir, 'objects').replace(/["\\]/g, '\\$&')}"`,
  };
  const flags = [
    '--revs',
    '--quiet',
    '--non-empty',
    '--delta-base-offset',
    '--window=0',
    '--missing=allow-promisor',
  ];
  await git(
    { gitDir },
    ['-c', 'core.sharedRepository=0644', 'pack-objects', ...flags, join(folder, 'pack', 'pack')],
    { input: revisions, env },
  );
  writeAtomic(tipsFile, `${present.join('\n')}\n`);
  return refs;
}
