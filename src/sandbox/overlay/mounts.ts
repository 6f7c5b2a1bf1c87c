// Where the host paths in a Compose file lead in a sandbox: never into the main checkout, and never writable for two stacks.
import { statSync } from 'node:fs';
import { isAbsolute, join, relative } from 'node:path';
import type { ComposeMount, ComposeVolume } from '../../docker/model.ts';
import { bestEffort } from '../../system/errors.ts';
import { homePath, isInside, realPath } from '../../system/files.ts';
import { leavesPrivateMounts, privatePath } from '../record/private-mounts.ts';
import type { Sandbox } from '../record/sandbox.ts';
import type { Draft, OverlayInput } from './draft.ts';
import { addToShare, entryForPath, isListed, type SharingInput, sharedPath } from './share.ts';

/** Folders of devices and sockets. A copy of one would lead nowhere. */
const ENDPOINTS =
  /^\/(dev|proc|sys|tmp\/\.X11-unix)(\/|$)|^(\/var)?\/run($|\/(dbus|udev|user|systemd|host-services)(\/|$))|\.sock$/;
/** The system's own files, which services mount in order to read them. */
const SYSTEM_FOLDERS =
  /^\/(boot|(usr\/)?lib\/(modules|firmware)|usr\/(src|share\/(zoneinfo|fonts|ca-certificates))|etc\/(ssl|pki)|var\/lib\/docker)(\/|$)/;

interface Placement {
  /**
   * `kept`: in the sandbox, or safe for all to use. `shared`: listed in `share:`. `branch`: the sandbox's counterpart of
   * a path in the main checkout. `parent`: a folder that holds the checkout. `outside`: any other path.
   */
  kind: 'kept' | 'shared' | 'branch' | 'parent' | 'system' | 'outside';
  path: string;
}

export function isolateMounts(input: OverlayInput, draft: Draft): void {
  const originals = privateOriginals(input);
  for (const [name, { volumes = [], use_api_socket }] of Object.entries(input.model.services)) {
    for (const mount of isolatedMounts(volumes, input, originals))
      if (!volumes.includes(mount)) draft.mount(name, mount);
    for (const mount of volumes.filter(isBind)) noteMount(name, mount, input, draft);
    if (use_api_socket || volumes.some(({ source }) => source?.endsWith('/docker.sock'))) {
      const message = `${name} has the Docker socket, so it sees the containers of every sandbox`;
      const hint = 'If it finds containers by label, have it filter on com.docker.compose.project.';
      draft.note('shared', 'socket-shared', name, message, hint);
    }
  }
  for (const original of originals) {
    const entry = entryForPath(original, input);
    const message = `${entry} is outside the worktree, so the sandbox writes to its own: ${privatePath(input.sandbox.id, original)}`;
    draft.note('changed', 'mount-private', original, message, `To use the original, ${addToShare(entry)}.`);
  }
  blockEscapingLinks(input, originals, draft);
  for (const section of ['secrets', 'configs'] as const) {
    for (const [key, { file }] of Object.entries(input.model[section] ?? {})) {
      const own = file && branchPath(file, key, input, draft);
      if (own) draft.set([section, key, 'file'], own);
    }
  }
}

/** A service's mounts as the sandbox has them. Those that don't change are the same objects. */
export function isolatedMounts(
  mounts: readonly ComposeMount[],
  input: SharingInput,
  originals = privateOriginals(input),
): ComposeMount[] {
  return mounts.flatMap((mount) => {
    if (!isBind(mount)) return [mount];
    const { kind } = place(mount.source, input);
    const source = hostPathFor(mount.source, input, originals);
    const protect = (kind === 'parent' || kind === 'system') && !mount.read_only;
    const own = protect
      ? { ...mount, read_only: true }
      : source === mount.source
        ? mount
        : { ...mount, source };
    const isFree = ({ target }: ComposeMount) => !mounts.some((other) => other.target === target);
    const checkouts = kind === 'parent' || kind === 'shared' ? checkoutsBelow(mount, input.sandbox) : [];
    return [own, ...checkouts.filter(isFree)];
  });
}

/** The path that the sandbox mounts for one in the Compose file. */
export function hostPathFor(
  source: string,
  input: SharingInput,
  originals = privateOriginals(input),
): string {
  const { kind, path } = place(source, input);
  if (kind === 'shared' || kind === 'branch') return path;
  // A service that only reads the folder must see what the sandbox's other services write there.
  const isPrivate = kind === 'outside' && originals.some((original) => isInside(original, path));
  return isPrivate ? privatePath(input.sandbox.id, path) : source;
}

/** Whether a path as it is written leads to the main checkout, or to what its stack writes. */
export function leadsToMain(source: string, input: SharingInput): boolean {
  const { kind } = place(source, input);
  return kind === 'parent' || (kind !== 'shared' && hostPathFor(source, input) !== source);
}

/** The outside paths that some service can write to, outer ones first. */
export function privateOriginals(input: SharingInput): string[] {
  const { model, share } = input;
  const sourceOf = ({ type, source = '' }: ComposeMount) => {
    const volume = type === 'volume' ? model.volumes?.[source] : undefined;
    if (volume) return isListed(source, volume, share) ? undefined : boundFolder(volume);
    return type === 'bind' ? source : undefined;
  };
  const outside = Object.values(model.services)
    .flatMap(({ volumes = [] }) => volumes.filter(({ read_only }) => !read_only))
    .flatMap((mount) => sourceOf(mount) ?? [])
    .map((source) => place(source, input))
    .flatMap(({ kind, path }) => (kind === 'outside' ? [path] : []));
  return [...new Set(outside)].sort();
}

/** The host's folder that a volume is another name for. */
export function boundFolder({ driver_opts: { device, o = '' } = {} }: ComposeVolume): string | undefined {
  return device && isAbsolute(device) && /\br?bind\b/.test(o) ? device : undefined;
}

/** The sandbox's counterpart of a path in the main checkout. Any other path stays. */
export function inSandbox(path: string, sandbox: Sandbox): string {
  const { mainPath, commonDir } = sandbox;
  const real = realPath(path);
  const isOwn = isInside(sandbox.path, path) || isInside(sandbox.path, real);
  if (!mainPath || isOwn || !isInside(mainPath, real) || isInside(commonDir, real)) return path;
  return join(sandbox.path, relative(mainPath, real));
}

/** The path to read instead of one in the main checkout, such as a build's context. Undefined for any other. */
export function branchPath(
  path: string,
  subject: string,
  input: SharingInput,
  draft: Draft,
): string | undefined {
  const placement = isAbsolute(path) ? place(path, input) : undefined;
  if (placement?.kind !== 'branch') return undefined;
  const own = placement.path;
  // Approval checks the symlinks in the paths that the Compose file names, and this path is not among them.
  if (isInside(input.sandbox.path, realPath(own))) {
    draft.note('own', 'path-of-main', subject, `${path} of ${subject} → ${own}`);
  } else {
    const message = `${subject} names ${path} in the main checkout, and here that is a symlink out of the sandbox`;
    const hint = `Write the path relative to the Compose file, or ${addToShare(path)}.`;
    draft.note('blocked', 'path-of-main', subject, message, hint);
  }
  return own;
}

function place(source: string, input: SharingInput): Placement {
  const { sandbox } = input;
  const shared = sharedPath(source, input);
  if (shared) return { kind: 'shared', path: shared };
  const own = inSandbox(source, sandbox);
  if (own !== source) return { kind: 'branch', path: own };

  const path = realPath(source);
  const isKept = [sandbox.path, realPath(homePath('shared'))].some((folder) => isInside(folder, path));
  if (isKept) return { kind: 'kept', path };
  if (checkoutsOf(sandbox).some((checkout) => isInside(path, checkout))) return { kind: 'parent', path };
  if (ENDPOINTS.test(source) || isSpecialFile(path)) return { kind: 'kept', path };
  const isSystem = SYSTEM_FOLDERS.test(path) || isInside(sandbox.commonDir, path);
  return { kind: isSystem ? 'system' : 'outside', path };
}

/** Mounts that show the sandbox's code wherever a mount of a parent folder has either checkout. */
function checkoutsBelow({ source, target, read_only }: BindMount, sandbox: Sandbox): ComposeMount[] {
  const parent = realPath(source);
  return checkoutsOf(sandbox)
    .filter((checkout) => checkout !== parent && isInside(parent, checkout))
    .map((checkout) => join(target, relative(parent, checkout)))
    .map((below) => ({ type: 'bind', source: sandbox.path, target: below, read_only }));
}

/** Whether a folder has the main checkout below it, so that a build from it would get that code and not the branch's. */
export function holdsMainCheckout(folder: string, { path, mainPath }: Sandbox): boolean {
  if (!mainPath || mainPath === path || !isAbsolute(folder)) return false;
  return realPath(folder) !== mainPath && isInside(realPath(folder), mainPath);
}

function checkoutsOf({ path, mainPath = path }: Sandbox): string[] {
  return isInside(mainPath, path) ? [mainPath] : [mainPath, path];
}

function blockEscapingLinks(input: SharingInput, originals: readonly string[], draft: Draft): void {
  const { model, sandbox } = input;
  const sources = [
    ...Object.values(model.services).flatMap(({ volumes = [] }) =>
      volumes.filter(isBind).map(({ source }) => source),
    ),
    ...Object.values(model.volumes ?? {}).flatMap((volume) => boundFolder(volume) ?? []),
  ];
  for (const path of new Set(sources.map(realPath))) {
    const own = privatePath(sandbox.id, path);
    if (!originals.some((outer) => isInside(outer, path)) || !leavesPrivateMounts(sandbox.id, own)) continue;
    const message = `${own} is mounted, and leads through a symlink out of the sandbox's private mounts`;
    draft.note('blocked', 'private-mount-linked', path, message, 'Remove the link.');
  }
}

function noteMount(name: string, { source, read_only }: BindMount, input: SharingInput, draft: Draft): void {
  const { kind, path } = place(source, input);
  const entry = entryForPath(source, input);
  if (kind === 'branch') branchPath(source, name, input, draft);
  else if (kind === 'shared')
    draft.note('changed', 'mount-shared', path, `${path} is shared, as 'share' asks`);
  else if ((kind === 'parent' || kind === 'system') && !read_only) {
    const code = kind === 'parent' ? ", except for the checkout in it, which has this branch's code" : '';
    const message = `${name} mounts ${path} read-only here${code}`;
    draft.note('changed', 'mount-read-only', path, message, `To let it write there, ${addToShare(entry)}.`);
  }
}

type BindMount = ComposeMount & { source: string };

function isBind(mount: ComposeMount): mount is BindMount {
  return mount.type === 'bind' && mount.source !== undefined;
}

function isSpecialFile(path: string): boolean {
  const stats = bestEffort(() => statSync(path));
  return stats !== undefined && !stats.isFile() && !stats.isDirectory();
}
