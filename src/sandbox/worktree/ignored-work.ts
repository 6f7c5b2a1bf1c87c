// What a sandbox has that git doesn't hold, and that can't be made again.
import { type Dirent, lstatSync, readdirSync, readlinkSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { hostPath } from '../../docker/mounts.ts';
import { nestedRepositories } from '../../git/nested-work.ts';
import { ignoredFiles } from '../../git/repository.ts';
import { isAlwaysGenerated, isGenerated } from '../../project/dependencies.ts';
import { hasCode, KtrdrError } from '../../system/errors.ts';
import { ancestors, isInside, unlessMissing } from '../../system/files.ts';
import { isUnedited } from '../files/copied.ts';
import { storedMounts } from '../record/mounts.ts';
import { ENV_FILE, type Sandbox } from '../record/sandbox.ts';
import { trustedSettingsOf } from '../record/settings.ts';

/** What Node puts in place of bytes that aren't UTF-8. No file can be found under such a name. */
const UNDECODABLE = '\uFFFD';

/** The ignored files and folders, without installed packages, build output and unedited copies of the main checkout's. */
export async function ignoredWork(sandbox: Sandbox): Promise<string[]> {
  const entries = (await ignoredFiles(sandbox)).map((entry) => entry.replace(/\/$/, ''));
  const listed = new Set(entries);
  const packages = await dependencyFolders(sandbox);
  const isDisposable = (path: string) =>
    packages.has(path) || (listed.has(path) ? isGenerated(path) : isAlwaysGenerated(path));
  const disposable: string[] = [];

  /** The parts of `path` to keep: itself, if that is all of it. */
  const partsOf = (
    path: string,
    type: Pick<Dirent, 'isDirectory' | 'isFile' | 'isSymbolicLink'>,
  ): string[] => {
    if (isDisposable(path)) {
      if (type.isDirectory()) disposable.push(join(sandbox.path, path));
      return [];
    }
    if (type.isSymbolicLink()) return isCopiedLink(sandbox, path) ? [] : [path];
    if (type.isFile()) return isUnedited(sandbox, path) ? [] : [path];
    if (!type.isDirectory()) return [];
    const children = childrenOf(join(sandbox.path, path));
    if (!children || children.some(({ name }) => name === '.git' || name.includes(UNDECODABLE)))
      return [path];
    const parts = children.map((child) => partsOf(join(path, child.name), child));
    const isComplete = children.every((child, index) => {
      const own = join(path, child.name);
      // A database needs its empty folders too.
      return (
        parts[index]?.[0] === own ||
        (child.isDirectory() && !isDisposable(own) && isHollow(join(sandbox.path, own)))
      );
    });
    return isComplete && parts.some((part) => part.length > 0) ? [path] : parts.flat();
  };

  // git may list a folder and also what is in it.
  const outermost = entries.filter((path) => !ancestors(dirname(path)).some((above) => listed.has(above)));
  const kept = outermost.flatMap((path) => {
    if (path === ENV_FILE || path.endsWith('.ktrdr-tmp')) return [];
    const stats = unlessMissing(() => lstatSync(join(sandbox.path, path)));
    if (!stats && path.includes(UNDECODABLE)) throw undecodable(join(sandbox.path, path));
    return stats ? partsOf(path, stats) : [];
  });
  // A clone among the packages may have uncommitted changes, and git can't be trusted to run there and say so.
  const clones = (await nestedRepositories(disposable)).map((folder) => relative(sandbox.path, folder));
  return [
    ...kept,
    ...clones.filter((clone) => !clones.some((other) => other !== clone && isInside(other, clone))),
  ];
}

/** The folders of the worktree that containers see at the paths of the `dependencies` setting. */
async function dependencyFolders(sandbox: Sandbox): Promise<Set<string>> {
  // A broken ktrdr.yaml must not stop `destroy`. It only keeps more.
  const dependencies = await trustedSettingsOf(sandbox).then(
    (settings) => settings.dependencies,
    () => [],
  );
  const binds = storedMounts(sandbox).flatMap(({ mounts }) => mounts.filter(({ type }) => type === 'bind'));
  const folders = binds.flatMap(({ source, target }) =>
    dependencies
      .filter((path) => isInside(target, path))
      .map((path) => join(hostPath(source), relative(target, path))),
  );
  return new Set(folders.map((folder) => relative(sandbox.path, folder)));
}

/** Undefined for a folder that a service has closed to the user. */
function childrenOf(folder: string): Dirent[] | undefined {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch (error) {
    if (hasCode(error, 'EACCES')) return undefined;
    throw error;
  }
}

/** Whether a folder holds nothing but folders. */
export function isHollow(folder: string): boolean {
  return (
    childrenOf(folder)?.every((child) => child.isDirectory() && isHollow(join(folder, child.name))) ?? false
  );
}

function isCopiedLink({ path, mainPath }: Sandbox, link: string): boolean {
  const original = mainPath && join(mainPath, link);
  if (!original || !unlessMissing(() => lstatSync(original))?.isSymbolicLink()) return false;
  return readlinkSync(original) === readlinkSync(join(path, link));
}

function undecodable(path: string): KtrdrError {
  const hint = 'Rename, move or delete it, then repeat the command.';
  return new KtrdrError('unrescuable-work', `${path} can't be rescued, as its name isn't UTF-8`, { hint });
}
