import * as fs from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { bestEffort, hasCode, KtrdrError } from './errors.ts';

const MIB = 1024 * 1024;

/** Reads a text file as editors save it (a byte order mark, UTF-16, CRLF). Returns undefined when it is missing. */
export function readText(path: string, limitMiB = 1): string | undefined {
  const bytes = readFile(path, limitMiB);
  if (!bytes) return undefined;
  const decoder = new TextDecoder(getBOMEncoding(bytes) ?? 'utf-8', { fatal: true });
  try {
    return decoder.decode(bytes).replace(/\r\n?/g, '\n');
  } catch (cause) {
    throw new KtrdrError('not-text', `${path} is not valid UTF-8`, { hint: 'Save it as UTF-8.', cause });
  }
}

/** Reads one character per byte, to search or edit a file without changing its encoding. A missing file is empty. */
export function readBytes(path: string, limitMiB = 1): string {
  return readFile(path, limitMiB)?.toString('latin1') ?? '';
}

function readFile(path: string, limitMiB: number): Buffer | undefined {
  const stats = unlessMissing(() => fs.statSync(path));
  if (!stats) return undefined;
  // Reading a FIFO or a device would never end.
  if (!stats.isFile()) {
    throw new KtrdrError('not-a-file', `${path} is not a regular file`, { hint: 'Move it out of the way.' });
  }
  if (stats.size > limitMiB * MIB) {
    const size = limitMiB < 1 ? `${limitMiB * 1024} KiB` : `${limitMiB} MiB`;
    const hint = 'Check that it is the file you meant, or shorten it.';
    throw new KtrdrError('file-too-large', `${path} is larger than the limit of ${size}`, { hint });
  }
  return unlessMissing(() => fs.readFileSync(path));
}

/** Returns undefined where `read` refuses a file. For commands that must work whatever a sandbox's folder holds. */
export function unlessUnreadable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (hasCode(error, 'not-a-file', 'file-too-large', 'not-text')) return undefined;
    throw error;
  }
}

/** `mkdir -p`. Node's own reports a read-only or full file system as a missing folder. */
export function makeFolder(path: string): void {
  if (fs.existsSync(path)) return;
  makeFolder(dirname(path));
  try {
    fs.mkdirSync(path);
  } catch (error) {
    if (!hasCode(error, 'EEXIST')) throw error;
  }
}

/**
 * Replaces a file in one step, so a crash or a full disk leaves the old one intact. Private unless `mode` says otherwise.
 * A symlink at `path` is replaced, never followed: a container may have put it there.
 */
export function writeAtomic(path: string, content: string | Uint8Array, mode = 0o600): void {
  makeFolder(dirname(path));
  const draft = join(dirname(path), `.${basename(path)}.${uniqueSuffix()}.ktrdr-tmp`);
  try {
    const descriptor = fs.openSync(draft, 'wx', 0o600);
    try {
      // `open` would apply the umask. Some file systems have no modes.
      bestEffort(() => fs.fchmodSync(descriptor, mode & 0o777));
      fs.writeFileSync(descriptor, content);
      fs.fsyncSync(descriptor);
    } finally {
      fs.closeSync(descriptor);
    }
    fs.renameSync(draft, path);
  } catch (error) {
    bestEffort(() => fs.rmSync(draft));
    throw error;
  }
}

/** Like `writeAtomic`, but skips the write when nothing would change, so that file watchers stay quiet. */
export function writeIfChanged(path: string, content: string, mode?: number): void {
  const unchanged = isRegularFile(path) && unlessUnreadable(() => readFile(path, 16))?.toString() === content;
  if (!unchanged) writeAtomic(path, content, mode);
}

export function uniqueSuffix(): string {
  return Math.random().toString(36).slice(2, 10);
}

/** False for a symlink, wherever it points. */
export function isRegularFile(path: string): boolean {
  return unlessMissing(() => fs.lstatSync(path))?.isFile() ?? false;
}

/** Follows symlinks. False also where a folder above it is closed to the user. */
export function isFolder(path: string): boolean {
  try {
    return fs.statSync(path).isDirectory();
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ENOTDIR', 'EACCES')) return false;
    throw error;
  }
}

export function listFolder(path: string): string[] {
  return unlessMissing(() => fs.readdirSync(path)) ?? [];
}

/** Resolves the symlinks in as much of `path` as exists, and the user may look into. */
export function realPath(path: string): string {
  const full = resolve(path);
  try {
    return fs.realpathSync.native(full);
  } catch (error) {
    if (!hasCode(error, 'ENOENT', 'ENOTDIR', 'EACCES')) throw error;
    return join(realPath(dirname(full)), basename(full));
  }
}

/** Whether `path` is `folder` or lies below it. Symlinks are not resolved. */
export function isInside(folder: string, path: string): boolean {
  const below = relative(folder, path);
  return below !== '..' && !below.startsWith(`..${sep}`) && !isAbsolute(below);
}

export function unlessMissing<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ENOTDIR')) return undefined;
    throw error;
  }
}

/** `path` and each folder above it, nearest first. */
export function ancestors(path: string): string[] {
  return dirname(path) === path ? [path] : [path, ...ancestors(dirname(path))];
}

/** The real path of `cwd`, or of the current folder. If that was deleted, a shell has its name in PWD, or leaves PWD empty. */
export function workingFolder(cwd?: string): string {
  return realPath(cwd ?? unlessMissing(() => process.cwd()) ?? (process.env.PWD || '/'));
}

/** A path under `~/.ktrdr`, or under `KTRDR_HOME` when that is set. */
export function homePath(...parts: string[]): string {
  return resolve(process.env.KTRDR_HOME || join(homedir(), '.ktrdr'), ...parts);
}
