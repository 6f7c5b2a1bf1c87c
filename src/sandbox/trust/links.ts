// Docker follows symlinks on the host. Untrusted code that swaps a mounted folder for a symlink could mount
// any folder of the user's, and if git ignores that folder, no diff shows it.

import { relative, resolve } from 'node:path';
import { KtrdrError } from '../../system/errors.ts';
import { isInside, realPath } from '../../system/files.ts';
import { readState, writeState } from '../../system/state-file.ts';
import { inSandbox } from '../overlay/mounts.ts';
import { leavesPrivateMounts } from '../record/private-mounts.ts';
import { type Sandbox, statePath } from '../record/sandbox.ts';
import { isUntrusted } from '../record/trust.ts';
import type { Stack } from '../stack/stack.ts';
import { hostPaths } from './host-paths.ts';

const FORMAT_VERSION = 1;

/** Each symlinked path's target, by its path relative to the sandbox's folder. */
type Links = Record<string, string>;

/** Records the stack's symlinks as approved. In an untrusted sandbox, a new one throws unless `trusted` is set. */
export function approveLinks({ sandbox, model }: Pick<Stack, 'sandbox' | 'model'>, trusted: boolean): void {
  // The overlay turns a path in the main checkout into the sandbox's own.
  const paths = hostPaths(model).map((path) => inSandbox(path, sandbox));
  const links = unknownLinks(sandbox, [...paths, ...sandbox.composeFiles]);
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

/** Throws if a container's mounts would follow an unapproved symlink out of the folder, or out of a private mount. */
export function assertMountsStayInside(sandbox: Sandbox, sources: readonly string[]): void {
  const [link] = [
    ...Object.keys(unknownLinks(sandbox, sources)),
    ...sources.filter((source) => leavesPrivateMounts(sandbox.id, source)),
  ];
  if (!link) return;
  const message = `The source of the mount ${link} leads through a symlink out of the sandbox's folder`;
  throw new KtrdrError('link-untrusted', message, { hint: 'Remove the link.' });
}

/** The paths in the sandbox's folder that lead out of it, or into the git folder, and aren't approved. */
export function unknownLinks(sandbox: Sandbox, paths: readonly string[]): Links {
  const known = knownLinks(sandbox);
  const links = paths
    .filter((path) => isInside(sandbox.path, path))
    .map((path) => [relative(sandbox.path, path), realPath(path)] as const)
    .filter(([, target]) => !isInside(sandbox.path, target) || isInside(sandbox.commonDir, target))
    .filter(([name, target]) => target !== resolve(sandbox.path, name) && target !== known[name]);
  return Object.fromEntries(links);
}

function knownLinks(sandbox: Sandbox): Links {
  return readState<{ links: Links }>(linksFile(sandbox), FORMAT_VERSION)?.links ?? {};
}

function linksFile({ id }: Sandbox): string {
  return statePath(id, 'links.json');
}
