// Makes the private files and folders that the overlay mounts, before Docker would make them as root's empty folders.
import * as fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { bestEffort, hasCode } from '../../system/errors.ts';
import { isInside, uniqueSuffix } from '../../system/files.ts';
import { notice, type Operation } from '../../system/operation.ts';
import {
  leavesPrivateMounts,
  privatePath,
  readPrivateMounts,
  savePrivateMounts,
} from '../record/private-mounts.ts';
import type { Sandbox } from '../record/sandbox.ts';
import { holdsOnlySettings, MAX_SETTINGS_BYTES } from './data-folders.ts';

/** A file or a small folder of settings starts as a copy, and any other folder empty. What exists stays as it is. */
export function makePrivateMounts(
  sandbox: Sandbox,
  originals: readonly string[],
  operation: Operation,
): void {
  const { id } = sandbox;
  const known = readPrivateMounts(id);
  const hasUsedOriginals = !known && sandbox.engine !== undefined;
  const added = originals
    .filter((original) => !known?.some((mount) => mount.original === original))
    .map((original) => ({
      original,
      path: privatePath(id, original),
      inherits: hasUsedOriginals || undefined,
    }));
  if (!known || added.length > 0) savePrivateMounts(id, [...(known ?? []), ...added]);

  for (const original of originals) {
    try {
      create(original, id, operation);
    } catch (error) {
      // A service has taken over a private folder that holds this path, and Docker will make what is missing in it.
      const isNested = originals.some((outer) => outer !== original && isInside(outer, original));
      if (!isNested || !hasCode(error, 'EACCES')) throw error;
    }
  }
}

function create(original: string, id: string, operation: Operation): void {
  const path = privatePath(id, original);
  if (fs.lstatSync(path, { throwIfNoEntry: false }) || leavesPrivateMounts(id, path)) return;
  // What lies below may be open to every user, for a service's sake.
  const root = privatePath(id, '/');
  fs.mkdirSync(root, { recursive: true, mode: 0o700 });
  fs.mkdirSync(dirname(path), { recursive: true });
  const stats = bestEffort(() => fs.statSync(original));
  if (!stats) {
    fs.mkdirSync(path);
    return;
  }

  // Renamed when complete, so that an interrupted copy is made again.
  const draft = join(root, `.draft-${uniqueSuffix()}`);
  if (stats.isDirectory()) {
    if (isWorthCopying(original)) copyTree(original, draft);
    else fs.mkdirSync(draft);
  } else if (isReadable(original)) fs.copyFileSync(original, draft, fs.constants.COPYFILE_FICLONE);
  else {
    fs.writeFileSync(draft, '');
    const message = `You can't read ${original}, so the sandbox's copy starts empty: ${path}`;
    notice(operation, { code: 'mount-unreadable', subject: original, message });
  }
  fs.renameSync(draft, path);
  copyAccess(stats, path);
}

/** A tool's own folder, such as `~/.aws`, has files of any name, so their total size decides. */
function isWorthCopying(folder: string): boolean {
  let bytes = 0;
  return holdsOnlySettings([folder], [basename(folder)], (path, stats) => {
    bytes += stats.size;
    return bytes <= MAX_SETTINGS_BYTES && (stats.isSymbolicLink() || isReadable(path));
  });
}

/** Leaves out sockets and the like, such as those of an agent in `~/.ssh`. */
function copyTree(from: string, to: string): void {
  fs.mkdirSync(to);
  for (const name of fs.readdirSync(from)) {
    const [source, target] = [join(from, name), join(to, name)];
    const stats = fs.lstatSync(source);
    if (stats.isSymbolicLink()) fs.symlinkSync(fs.readlinkSync(source), target);
    else if (stats.isDirectory()) copyTree(source, target);
    else if (stats.isFile()) fs.copyFileSync(source, target);
    if (stats.isDirectory() || stats.isFile()) copyAccess(stats, target);
  }
}

/** Only root can give a file away. Otherwise the mode must let in the service's user, who owns the original. */
function copyAccess({ uid, gid, mode }: fs.Stats, path: string): void {
  bestEffort(() => fs.chownSync(path, uid, gid));
  const asOwner = fs.statSync(path).uid === uid ? 0 : ((mode & 0o700) >> 6) * 0o11;
  fs.chmodSync(path, (mode & 0o7777) | asOwner);
}

function isReadable(path: string): boolean {
  try {
    fs.accessSync(path, fs.constants.R_OK);
    return true;
  } catch {
    return false;
  }
}
