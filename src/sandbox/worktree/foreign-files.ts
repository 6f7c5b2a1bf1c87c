// Files that a container wrote under another uid, usually root's, and that the user therefore can't read or delete.
import { accessSync, constants, lstatSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { chownFiles } from '../../docker/chown.ts';
import { visibleFiles } from '../../git/checkout.ts';
import { ignoredFiles } from '../../git/repository.ts';
import { holdsDependencies } from '../../project/dependencies.ts';
import { bestEffort, hasCode, KtrdrError } from '../../system/errors.ts';
import { ancestors, makeFolder, unlessMissing } from '../../system/files.ts';
import { notice, type Operation } from '../../system/operation.ts';
import { shellWord } from '../../system/text.ts';
import { engineOf, type Sandbox, statePath } from '../record/sandbox.ts';
import { trustedSettingsOf } from '../record/settings.ts';
import { helperImage, isUntrusted } from '../record/trust.ts';

const READ_BY_ALL = 0o004;
const { R_OK, W_OK, X_OK } = constants;

/** Lets git read the tracked files. An untracked one that is private to a service may be a key, and stays out. */
export async function chownForCommit(sandbox: Sandbox, operation: Operation): Promise<void> {
  if (!process.getuid?.()) return;
  const { tracked, untracked } = await visibleFiles(sandbox);
  await chownDenied(sandbox, tracked, R_OK, operation);
  for (const file of denied(sandbox, untracked, R_OK)) {
    notice(operation, {
      code: 'file-unreadable',
      subject: file,
      message: `${file} is left out of commits, as only another user may read it`,
      hint: 'A service probably wrote it. Add it to .gitignore, or have the service make it readable.',
    });
  }
}

/** Lets git read, replace and delete the files. Ignored ones keep their owner: they may be a running database's. */
export async function chownForCheckout(sandbox: Sandbox, operation: Operation): Promise<void> {
  if (!process.getuid?.()) return;
  const { tracked, untracked } = await visibleFiles(sandbox);
  const files = [...tracked, ...untracked];
  const folders = new Set([...new Set(files.map(dirname))].flatMap(ancestors));
  await chownDenied(sandbox, [...folders], R_OK | W_OK | X_OK, operation);
  await chownDenied(sandbox, files, R_OK, operation);
}

/** Lets an installer replace the installed packages. Returns whether any of their folders was another user's. */
export async function chownPackages(sandbox: Sandbox, operation: Operation): Promise<boolean> {
  if (!process.getuid?.()) return false;
  const foldersFrom = (folder: string): string[] => {
    const entries = bestEffort(() => readdirSync(join(sandbox.path, folder), { withFileTypes: true })) ?? [];
    return [
      folder,
      ...entries.flatMap((entry) => (entry.isDirectory() ? foldersFrom(join(folder, entry.name)) : [])),
    ];
  };
  const roots = (await ignoredFiles(sandbox)).filter(
    (path) => path.endsWith('/') && holdsDependencies(path, []),
  );
  const blocked = denied(sandbox, roots.flatMap(foldersFrom), R_OK | W_OK | X_OK);
  if (blocked.length > 0) await chown(sandbox, blocked, operation);
  return blocked.length > 0;
}

/** Lets the user rescue and delete the whole folder. Call it once the containers are gone. */
export async function chownForRemoval(
  sandbox: Sandbox,
  operation: Operation,
  folder = sandbox.path,
): Promise<void> {
  if (!firstForeignPath(folder)) return;
  await chown({ ...sandbox, path: folder }, undefined, operation);
  const left = firstForeignPath(folder);
  if (left) throw stillForeign(left, folder);
}

async function chownDenied(
  sandbox: Sandbox,
  paths: string[],
  access: number,
  operation: Operation,
): Promise<void> {
  const blocked = denied(sandbox, paths, access);
  if (blocked.length === 0) return;
  await chown(sandbox, blocked, operation);
  const [left] = denied(sandbox, blocked, access).map((path) => join(sandbox.path, path));
  if (left) throw stillForeign(left, left);
}

async function chown(sandbox: Sandbox, paths: string[] | undefined, operation: Operation): Promise<void> {
  // The image's shell gets the whole folder, as root. Broken settings must not stop `destroy`.
  const candidates = isUntrusted(sandbox.id)
    ? [helperImage(await trustedSettingsOf(sandbox).catch(() => undefined))]
    : sandbox.services.flatMap(({ image }) => image ?? []);
  const ownedFolder = statePath(sandbox.id, 'empty', 'folder');
  makeFolder(ownedFolder);
  const request = {
    folder: sandbox.path,
    paths,
    ownedFolder,
    images: [...new Set([...candidates, 'busybox'])],
  };
  await chownFiles(engineOf(sandbox), request, operation);
}

/** Those of `paths` that belong to another user, who doesn't grant us `access`. */
function denied(sandbox: Sandbox, paths: string[], access: number): string[] {
  return paths.filter((path) => {
    const full = join(sandbox.path, path);
    try {
      const stats = lstatSync(full);
      if (stats.uid !== process.getuid?.() && !stats.isSymbolicLink()) accessSync(full, access);
      return false;
    } catch (error) {
      return hasCode(error, 'EACCES');
    }
  });
}

function firstForeignPath(path: string): string | undefined {
  const user = process.getuid?.();
  const stats = user ? unlessMissing(() => lstatSync(path)) : undefined;
  if (!stats) return undefined;
  const isForeign = stats.uid !== user;
  if (isForeign && !(stats.mode & READ_BY_ALL)) return path;
  const names = stats.isDirectory() ? readdirSync(path) : [];
  // Deleting an entry needs write access only to its parent, so a foreign file or empty folder is no obstacle.
  if (isForeign && names.length > 0) return path;
  for (const name of names) {
    const found = firstForeignPath(join(path, name));
    if (found) return found;
  }
  return undefined;
}

function stillForeign(path: string, toChown: string): KtrdrError {
  const hint = `Run: sudo chown -R "$(id -u)" ${shellWord(toChown)}, then repeat the command.`;
  const message = `${path} belongs to another user, and no container could change its owner`;
  return new KtrdrError('foreign-files', message, { hint });
}
