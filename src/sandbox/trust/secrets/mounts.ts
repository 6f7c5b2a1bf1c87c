// Mounts of the user's credentials, such as ~/.aws. An untrusted sandbox gets an empty folder or file instead.
import { mkdirSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { relative } from 'node:path';
import type { ComposeModel } from '../../../docker/model.ts';
import { homePath, isInside, realPath, unlessMissing, writeIfChanged } from '../../../system/files.ts';
import { boundFolder } from '../../overlay/mounts.ts';
import { type Sandbox, statePath } from '../../record/sandbox.ts';
import { isCredentialFile } from './files.ts';
import { backupFolder } from './vault.ts';

/** Programs keep their credentials in the home folder's hidden entries. These hold only downloads. */
const CACHE =
  /^\.(cache|npm|pnpm-store|yarn|m2\/repository|gradle\/caches|cargo\/registry|nuget\/packages|ollama\/models)(\/|$)/;
const HIDDEN = /^\.[^.]/;
const SSH_AGENT = /ssh-auth\.sock$|\/ssh-[^/]+\/agent\.\d+$/;

/** The empty stand-in for each path of the stack that holds credentials and that `allowed` doesn't list. */
export function emptyMounts(
  sandbox: Sandbox,
  model: ComposeModel,
  allowed: readonly string[],
): Record<string, string> {
  const mounts = Object.values(model.services).flatMap(({ volumes = [] }) => volumes);
  const sources = [
    ...mounts.flatMap(({ type, source }) => (type === 'bind' && source) || []),
    ...Object.values(model.volumes ?? {}).flatMap((volume) => boundFolder(volume) ?? []),
    ...[model.secrets, model.configs].flatMap((files = {}) =>
      Object.values(files).flatMap(({ file }) => file ?? []),
    ),
  ];
  const listed = allowed
    .filter((path) => /^[~/]/.test(path))
    .map((path) => realPath(path.replace(/^~/, homedir())));
  if (allowed.includes('SSH_AUTH_SOCK') && process.env.SSH_AUTH_SOCK)
    listed.push(realPath(process.env.SSH_AUTH_SOCK));
  const isWithheld = (source: string) =>
    ![sandbox.path, ...listed].some((folder) => isInside(folder, realPath(source))) &&
    holdsCredentials(source);
  return Object.fromEntries(sources.filter(isWithheld).map((source) => [source, emptyLike(sandbox, source)]));
}

function holdsCredentials(source: string): boolean {
  const [path, home] = [realPath(source), realPath(homedir())];
  if (isInside(realPath(homePath('shared')), path)) return false;
  const agent = process.env.SSH_AUTH_SOCK;
  if (SSH_AGENT.test(path) || (agent && path === realPath(agent))) return true;
  if ([home, homePath(), backupFolder()].some((folder) => isInside(path, realPath(folder)))) return true;
  // A hidden entry may be a symlink into a repository of dotfiles.
  const hidden = [relative(homedir(), source), relative(home, path)].filter((name) => HIDDEN.test(name));
  // Rootless Docker and Docker Desktop have their socket there, which `share` decides on.
  if (hidden.length > 0) return hidden.some((name) => !CACHE.test(name)) && !path.endsWith('docker.sock');
  return isCredentialFile(path) || /\/\.?(secrets?|credentials|aws|ssh)$/.test(path);
}

function emptyLike({ id }: Sandbox, source: string): string {
  const isFolder = unlessMissing(() => statSync(source))?.isDirectory() ?? true;
  const path = statePath(id, 'empty', isFolder ? 'folder' : 'file');
  if (isFolder) mkdirSync(path, { recursive: true });
  else writeIfChanged(path, '', 0o644);
  return path;
}
