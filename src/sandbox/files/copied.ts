// Noticing edits to the ignored files that a sandbox got from the main checkout.
import { createHash } from 'node:crypto';
import { statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { isInside, isRegularFile, readBytes, realPath, unlessUnreadable } from '../../system/files.ts';
import { ENV_FILE, type Sandbox } from '../record/sandbox.ts';
import { readOwnVariables, withoutBlock } from './env-file.ts';

/** An editor's swap file, or an encrypted or packed copy: `.env.swp`, `.env.gpg`. */
const BINARY_SUFFIX = /\.(sw[a-p]|gpg|age|enc|zip|gz)$/;

/** Whether a file is still what we wrote: a copy of the main checkout's, or a `.env` with only our block. */
export function isUnedited({ path, copied }: Sandbox, file: string): boolean {
  const written = Object.hasOwn(copied, file) ? copied[file] : isDotenvFile(file) && digest('');
  return Boolean(written) && digestOf(join(path, file)) === written;
}

/** Whether the user has added a variable to `.env.sandbox`. A record made from that file counts them all as added. */
export function hasOwnVariables({ path, variables, addedVariables }: Sandbox): boolean {
  const added = addedVariables.includes('INSTANCE_ID') ? [] : addedVariables;
  const found = unlessUnreadable(() => readOwnVariables(path));
  return !found || Object.keys(found).some((name) => !(name in variables) || added.includes(name));
}

export function isDotenvFile(file: string): boolean {
  const name = basename(file);
  // macOS keeps a file's attributes in a binary `._NAME` on some disks.
  return /^\.env(\..+)?$|^(?!\._).*\.env$/.test(name) && name !== ENV_FILE && !BINARY_SUFFIX.test(name);
}

/** False when a service has replaced the file, or a folder above it, with a symlink. */
export function isOwnFile({ path }: Sandbox, file: string): boolean {
  return isRegularFile(join(path, file)) && isInside(path, realPath(join(path, file)));
}

/** Other files than `.env` may be large dumps, so their size and modification time stand in for a hash. */
export function digestOf(path: string): string {
  const bytes = isDotenvFile(path) ? unlessUnreadable(() => readBytes(path)) : undefined;
  if (bytes !== undefined) return digest(withoutBlock(bytes).trimEnd());
  const { size, mtimeMs } = statSync(path);
  return `${size}@${mtimeMs}`;
}

function digest(text: string): string {
  return createHash('sha256').update(text).digest('hex');
}
