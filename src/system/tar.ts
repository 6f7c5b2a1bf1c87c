import { KtrdrError } from './errors.ts';
import { makeFolder } from './files.ts';
import type { Operation } from './operation.ts';
import { run } from './process.ts';

/** Writes what is in `folder` to a compressed archive. */
export function pack(folder: string, archive: string, operation: Operation): Promise<void> {
  return tar(['-czf', archive, '-C', folder, '.'], operation);
}

/** tar itself refuses a member that leads out of `folder`. Without `keepModes`, the umask applies. */
export function unpack(
  archive: string,
  folder: string,
  { keepModes }: { keepModes: boolean },
): Promise<void> {
  makeFolder(folder);
  return tar(['-xzomf', archive, keepModes ? '-p' : '--no-same-permissions', '-C', folder], {});
}

async function tar(args: string[], { signal }: Operation): Promise<void> {
  // Otherwise macOS adds a `._NAME` for each file's attributes.
  const env = { ...process.env, COPYFILE_DISABLE: '1' };
  const { status, stderr } = await run({ program: 'tar', args, env }, { signal });
  if (status !== 0)
    throw new KtrdrError('archive-failed', stderr.trim(), { hint: 'Fix that, then repeat the command.' });
}
