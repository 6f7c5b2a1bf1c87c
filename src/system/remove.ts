import { existsSync } from 'node:fs';
import { KtrdrError } from './errors.ts';
import { run } from './process.ts';

/** Deletes a folder without following symlinks. Node's `rm` would hold every file's name in memory at once. */
export async function removeTree(path: string): Promise<void> {
  const remove = () => run({ program: 'rm', args: ['-rf', '--', path] }, { onLine: () => {} });
  if (!existsSync(path) || (await remove()).status === 0) return;
  // Some folders are read-only, such as those of Go's module cache.
  await run({
    program: 'find',
    args: [path, '-type', 'd', '!', '-perm', '-u=rwx', '-exec', 'chmod', 'u+rwx', '{}', ';'],
  });
  const { status, stderr } = await remove();
  if (status !== 0) throw cannotDelete(path, stderr);
}

/** Deletes what is in a folder, except files of the names in `keep` and the folders that hold them. */
export async function emptyFolder(path: string, keep: readonly string[]): Promise<void> {
  const others = keep.flatMap((name) => ['!', '-name', name]);
  const args = [path, '-mindepth', '1', ...others, '(', '!', '-type', 'd', '-o', '-empty', ')', '-delete'];
  const { status, stderr } = await run({ program: 'find', args });
  if (status !== 0) throw cannotDelete(path, stderr);
}

function cannotDelete(path: string, stderr: string): KtrdrError {
  return new KtrdrError('permission-denied', `Cannot delete ${path}: ${stderr.trim().split('\n').at(-1)}`, {
    hint: 'Stop whatever still writes there, or delete it yourself. Then repeat the command.',
  });
}
