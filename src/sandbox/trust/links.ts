// Docker follows symlinks on the host. An agent that swaps a mounted folder for one would hand its own
// code any folder of the user's, and where git ignores that folder, no diff shows it.
import { relative, resolve } from 'node:path';
import { KtrdrError } from '../../system/errors.ts';
import { isInside, realPath } from '../../system/files.ts';
import { readState, writeState } from '../../system/state-file.ts';
import { hasHadAgent } from '../record/agent.ts';
import { type Sandbox, statePath } from '../record/sandbox.ts';
import type { Stack } from '../stack/stack.ts';
import { hostPaths } from './host-paths.ts';

const FORMAT_VERSION = 1;

/** Where each path leads, by its place in the sandbox's folder. */
type Links = Record<string, string>;

/** Records the stack's links as the user's own. Once an agent has had the folder, a new one needs `trusted`. */
export function admitLinks({ sandbox, model }: Pick<Stack, 'sandbox' | 'model'>, trusted: boolean): void {
  const links = unknownLinks(sandbox, hostPaths(model));
  if (Object.keys(links).length === 0) return;
  if (!trusted && hasHadAgent(sandbox.id)) {
    const headline = 'The stack would follow a symlink out of its folder, and an agent may have made it:';
    const listed = Object.entries(links).map(([name, target]) => `${name} → ${target}`);
    throw new KtrdrError('link-untrusted', [headline, ...listed].join('\n  '), {
      hint: `Remove the link. If it is yours: ktrdr sandbox up --sandbox ${sandbox.name} --trust-stack-changes`,
    });
  }
  writeState(linksFile(sandbox), FORMAT_VERSION, { links: { ...knownLinks(sandbox), ...links } });
}

/** Those of `paths` that seem to be in the sandbox's folder, lead out of it or into git's, and weren't admitted. */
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
