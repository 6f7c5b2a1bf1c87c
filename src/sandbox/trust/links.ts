// Docker follows symlinks on the host. Untrusted code that swaps a mounted folder for a symlink could mount
// any folder of the user's, and if git ignores that folder, no diff shows it.

import { join, relative, resolve } from 'node:path';
import { KtrdrError } from '../../system/errors.ts';
import { isInside, realPath } from '../../system/files.ts';
import { followLinks } from '../../system/links.ts';
import { readState, writeState } from '../../system/state-file.ts';
import { inSandbox } from '../overlay/mounts.ts';
import { leavesPrivateMounts, privateMountsOf } from '../record/private-mounts.ts';
import { type Sandbox, statePath } from '../record/sandbox.ts';
import { isUntrusted } from '../record/trust.ts';
import type { Stack } from '../stack/stack.ts';
import { hostPaths } from './host-paths.ts';

const FORMAT_VERSION = 1;

/** Each symlinked path's target, by its path relative to the sandbox's folder. */
type Links = Record<string, string>;

/** Records the stack's symlinks as approved. In an untrusted sandbox, a new one throws unless `trusted` is set. */
export function approveLinks({ sandbox, model }: Pick<Stack, 'sandbox' | 'model'>, trusted: boolean): void {
  const links = unknownLinks(sandbox, pathsReadBy({ sandbox, model }));
  if (Object.keys(links).length === 0) return;
  if (!trusted && isUntrusted(sandbox.id)) {
    const headline =
      'The stack would follow a symlink out of its folder, and untrusted code may have made it:';
    const listed = Object.entries(links).map(([name, target]) => `${name} → ${target}`);
    throw new KtrdrError('link-untrusted', [headline, ...listed].join('\n  '), {
      hint: `Remove the link. If it is yours: ktrdr sandbox up --sandbox ${sandbox.name} --trust-stack-changes`,
    });
  }
  writeState(linksFile(sandbox), FORMAT_VERSION, { links: { ...knownLinks(sandbox), ...links } });
}

/** Every path of this machine that Docker reads for the stack. */
export function pathsReadBy({ sandbox, model }: Pick<Stack, 'sandbox' | 'model'>): string[] {
  const ignoreFiles = Object.values(model.services).flatMap(({ build }) =>
    build?.context?.startsWith('/') ? join(build.context, '.dockerignore') : [],
  );
  // The overlay turns a path in the main checkout into the sandbox's own.
  return [
    ...[...hostPaths(model), ...ignoreFiles].map((path) => inSandbox(path, sandbox)),
    ...sandbox.composeFiles,
  ];
}

/** Whether the sandbox's code may be able to put a symlink in the path's place, or in that of a folder above it. */
export function isReplaceable({ id, path: folder }: Sandbox, path: string): boolean {
  const writable = [folder, ...privateMountsOf(id).map((mount) => mount.path)];
  return writable.some((outer) => outer !== path && isInside(outer, path));
}

/** Throws if a path would follow an unapproved symlink out of the folder, or out of a private mount. */
export function assertPathsStayInside(sandbox: Sandbox, paths: readonly string[]): void {
  const [link] = [
    ...Object.keys(unknownLinks(sandbox, paths)),
    ...paths.filter((path) => leavesPrivateMounts(sandbox.id, path)),
  ];
  if (!link) return;
  const message = `The path ${link} leads through a symlink out of the sandbox's folder, so Docker may not use it`;
  throw new KtrdrError('link-untrusted', message, { hint: 'Remove the link.' });
}

/** `realPath`, except that an outside path never counts as the sandbox's: `/proc/self/cwd` is that only for us. */
export function resolverFor({ path: folder }: Pick<Sandbox, 'path'>): (path: string) => string {
  return (path) => {
    const real = realPath(path);
    return isInside(folder, real) && !isInside(folder, path) ? path : real;
  };
}

/** The paths in the sandbox's folder that lead out of it, or to the git folder, and aren't approved. */
function unknownLinks(sandbox: Sandbox, paths: readonly string[]): Links {
  const known = knownLinks(sandbox);
  const links = paths
    .filter((path) => isInside(sandbox.path, path))
    .flatMap((path) => {
      const name = relative(sandbox.path, path);
      const { target, leaves } = followLinks(sandbox.path, path);
      // A clone's git folder is covered only in the mounts that were known to hold it.
      const hasGit = isInside(sandbox.commonDir, target) || isInside(target, sandbox.commonDir);
      return (leaves || (hasGit && target !== resolve(path))) && target !== known[name]
        ? [[name, target] as const]
        : [];
    });
  return Object.fromEntries(links);
}

function knownLinks(sandbox: Sandbox): Links {
  return readState<{ links: Links }>(linksFile(sandbox), FORMAT_VERSION)?.links ?? {};
}

function linksFile({ id }: Sandbox): string {
  return statePath(id, 'links.json');
}
