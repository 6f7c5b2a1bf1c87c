// Ignored files that a new worktree gets from the main checkout: copying them, and noticing edits.
import { createHash } from 'node:crypto';
import { chmodSync, constants, copyFileSync, existsSync, lstatSync, mkdirSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { ignoredFiles } from '../../git/repository.ts';
import type { Worktree } from '../../git/worktrees.ts';
import { isOverrideFile } from '../../project/compose-files.ts';
import {
  homePath,
  isInside,
  isRegularFile,
  readBytes,
  readText,
  realPath,
  unlessMissing,
  unlessUnreadable,
  writeAtomic,
} from '../../system/files.ts';
import { notice, type Operation } from '../../system/operation.ts';
import { timestamp } from '../../system/text.ts';
import { ENV_FILE, type Sandbox } from '../record/sandbox.ts';
import { readOwnVariables, withoutBlock } from './env-file.ts';

/** An editor's swap file, or an encrypted or packed copy: `.env.swp`, `.env.gpg`. */
const BINARY_SUFFIX = /\.(sw[a-p]|gpg|age|enc|zip|gz)$/;

/** Copies the `.env` files, a personal Compose override, and what `patterns` match. Returns the new `copied`. */
export async function copyIgnoredFiles(
  source: Worktree,
  sandbox: Sandbox,
  patterns: readonly string[],
  operation: Operation,
): Promise<Sandbox['copied']> {
  const globs = patterns.flatMap((pattern) => [pattern, join(pattern, '**')]);
  const [ignored, matched] = await Promise.all([
    ignoredFiles(source),
    globs.length > 0 ? ignoredFiles(source, globs) : [],
  ]);
  const usual = ignored.filter((file) => isDotenvFile(file) || isOverrideFile(basename(file)));
  const files = [...usual, ...matched].filter((entry) => !entry.endsWith('/') && entry !== ENV_FILE);
  const copied: Sandbox['copied'] = {};
  for (const file of new Set(files)) {
    const from = realPath(join(source.path, file));
    const to = join(sandbox.path, file);
    if (unlessMissing(() => lstatSync(to))) continue;
    if (!isInside(source.path, from) || !isInside(sandbox.path, realPath(dirname(to)))) {
      notice(operation, {
        code: 'file-not-copied',
        subject: file,
        message: `${file} was not copied: a symlink leads out of the repository`,
        hint: 'Copy it yourself if you need it.',
      });
    } else if (existsSync(from) && statSync(from).isFile()) {
      // Compose reads only UTF-8, however the original was saved.
      if (isDotenvFile(file)) writeAtomic(to, withoutBlock(readText(from) ?? ''), statSync(from).mode);
      else copyFile(from, to);
      copied[file] = digestOf(to);
    }
  }
  return copied;
}

function copyFile(from: string, to: string): void {
  mkdirSync(dirname(to), { recursive: true });
  copyFileSync(from, to, constants.COPYFILE_FICLONE);
}

/** Copied files that have changed since, and `.env` files made in the sandbox. git holds none of them. */
export async function editedIgnoredFiles(sandbox: Sandbox): Promise<string[]> {
  const dotenvs = (await ignoredFiles(sandbox)).filter(isDotenvFile);
  const files = [...new Set([...Object.keys(sandbox.copied), ...dotenvs])].filter((file) =>
    isOwnFile(sandbox, file),
  );
  const isEdited = (file: string) =>
    digestOf(join(sandbox.path, file)) !== (sandbox.copied[file] ?? digest(''));
  return [...files.filter(isEdited), ...(hasOwnVariables(sandbox) ? [ENV_FILE] : [])];
}

/** Whether the user has added a variable to `.env.sandbox`. A record made from that file counts them all as added. */
export function hasOwnVariables({ path, variables, addedVariables }: Sandbox): boolean {
  const added = addedVariables.includes('INSTANCE_ID') ? [] : addedVariables;
  const found = unlessUnreadable(() => readOwnVariables(path));
  return !found || Object.keys(found).some((name) => !(name in variables) || added.includes(name));
}

/** Copies files to the rescue folder and returns it. They may hold secrets, so they stay out of git. */
export function keepFiles(sandbox: Sandbox, files: readonly string[]): string {
  const folder = homePath('rescue', sandbox.id, timestamp());
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  for (const file of files) {
    copyFile(join(sandbox.path, file), join(folder, file));
    chmodSync(join(folder, file), 0o600);
  }
  return folder;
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
