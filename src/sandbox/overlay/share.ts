// The `share:` setting. An entry is a path, `host`, or the name of a volume, a network or a container.
import { homedir } from 'node:os';
import { join, relative, resolve } from 'node:path';
import { activeServices } from '../../docker/model.ts';
import { SETTINGS_FILE } from '../../project/settings.ts';
import { isInside, realPath } from '../../system/files.ts';
import type { Draft, OverlayInput } from './draft.ts';

export type SharingInput = Pick<OverlayInput, 'model' | 'sandbox' | 'share'> & {
  /** Truthy while the sandbox is untrusted. */
  closed?: OverlayInput['closed'] | boolean;
};

/** The host's network. */
export const HOST = 'host';

const PATH = /^(\.\.?|~)(\/|$)|^\//;

/** Whether `share:` has a volume or a network, by its key or its name. */
export function isListed(key: string, { name }: { name: string }, share: readonly string[]): boolean {
  return share.includes(key) || share.includes(name);
}

/** Where a path leads if `share:` lists it, or a folder above it. A relative entry means the main checkout's path. */
export function sharedPath(
  path: string,
  { sandbox, share }: Omit<SharingInput, 'model'>,
): string | undefined {
  const main = sandbox.mainPath ?? sandbox.path;
  for (const entry of share.filter((text) => PATH.test(text))) {
    const written = entry.replace(/^~/, homedir);
    const listed = realPath(resolve(main, written));
    // The folder that holds the checkouts also holds their neighbours, and each of those needs its own entry.
    const covers = (folder: string, below: string) =>
      isInside(listed, main) ? folder === below : isInside(folder, below);
    const asWritten = resolve(sandbox.path, written);
    if (covers(asWritten, path)) return join(listed, relative(asWritten, path));
    if (covers(listed, realPath(path))) return realPath(path);
  }
  return undefined;
}

/** The entry that shares a path, as a person would write it. */
export function entryForPath(path: string, { sandbox }: Pick<SharingInput, 'sandbox'>): string {
  const fromRoot = relative(sandbox.path, path);
  if (!fromRoot.startsWith('../..')) return PATH.test(fromRoot) ? fromRoot : `./${fromRoot}`;
  return isInside(homedir(), path) ? join('~', relative(homedir(), path)) : path;
}

/** The end of a hint that names the line to add. */
export function addToShare(entry: string): string {
  const quoted = /^[\w./-]+$/.test(entry) ? entry : JSON.stringify(entry);
  return `put 'share: [${quoted}]' in the main checkout's ${SETTINGS_FILE}`;
}

/** Something that no sandbox can have its own of. */
interface Unisolated {
  /** The entry of `share:` that accepts it. */
  entry: string;
  code: string;
  /** The services that use it. */
  services: readonly string[];
  message: string;
  /** How to do without it, as the start of a sentence. */
  remedy: string;
}

/** Notes that it is shared, if `share:` lists it, and returns whether it does. If not, its services may not start. */
export function requireShared(input: SharingInput, draft: Draft, need: Unisolated): boolean {
  const { entry, code, services, message, remedy } = need;
  const isShared = PATH.test(entry)
    ? sharedPath(resolve(input.sandbox.path, entry.replace(/^~/, homedir)), input) !== undefined
    : input.share.includes(entry);
  const starts = activeServices(input.model, input.sandbox.profiles).some((name) => services.includes(name));
  const subject = services.join(', ');
  if (isShared) draft.note('shared', code, subject, message, `${remedy}, to keep the stacks apart.`);
  else
    draft.note(starts ? 'blocked' : 'changed', code, subject, message, `${remedy}, or ${addToShare(entry)}.`);
  return isShared;
}

export function noteUnknownEntries({ model, share }: SharingInput, draft: Draft): void {
  const declared = [model.volumes, model.networks].flatMap((section) => Object.entries(section ?? {}));
  const services = Object.entries(model.services).flatMap(([name, service]) => {
    const { network_mode, pid, ipc, volumes_from = [] } = service;
    return [name, ...[network_mode, pid, ipc, ...volumes_from].flatMap((text) => text?.split(':') ?? [])];
  });
  const known = [HOST, ...declared.flatMap(([key, { name }]) => [key, name]), ...services];
  for (const entry of share.filter((text) => !PATH.test(text) && !known.includes(text))) {
    const message = `'share' lists ${entry}, but this stack has nothing of that name`;
    draft.note('changed', 'share-unknown', entry, message, 'A path must start with ./, ../, ~/ or /.');
  }
}
