// The files in a sandbox's folder that carry its variables: `.env.sandbox`, and a block at the end of `.env`.
import { rmSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { formatDotenv, isSettable, parseDotenv, readDotenv, type Variables } from '../../system/dotenv.ts';
import {
  isInside,
  isRegularFile,
  readBytes,
  readText,
  realPath,
  unlessUnreadable,
  writeAtomic,
  writeIfChanged,
} from '../../system/files.ts';
import { selectionWithOverlay } from '../record/environment.ts';
import { ENV_FILE, type Sandbox } from '../record/sandbox.ts';

const BEGIN =
  '# >>> ktrdr: points plain docker compose at this sandbox. Edits between these marks are replaced.';
const END = '# <<< ktrdr';
const BLOCK = /^# >>> ktrdr:[\s\S]*?^# <<< ktrdr[^\n]*\n?/gm;

export function writeEnvFile(sandbox: Sandbox): void {
  writeIfChanged(join(sandbox.path, ENV_FILE), formatDotenv(sandbox.variables));
}

/** Has only the variables that Compose needs, since `env_file: .env` passes all of them to the containers. */
export function dotenvBlock(sandbox: Sandbox, neededNames: ReadonlySet<string>): string {
  const needed = Object.fromEntries(
    Object.entries(sandbox.variables).filter(([name]) => neededNames.has(name)),
  );
  const variables = { ...needed, ...selectionWithOverlay(sandbox), COMPOSE_PROJECT_NAME: sandbox.id };
  return Buffer.from(`${BEGIN}\n${formatDotenv(variables)}${END}\n`).toString('latin1');
}

/** For an ignored file. A tracked one gets its block from the filter. */
export function writeDotenvBlock(file: string, block: string): void {
  editBytes(file, (text) => withoutBlock(text).replace(/[^\n]$/, '$&\n') + block);
}

export function removeSandboxFiles(sandbox: Sandbox): void {
  rmSync(join(sandbox.path, ENV_FILE), { force: true });
  for (const file of dotenvPaths(sandbox)) {
    if (!hasBlock(file) || !isInside(sandbox.path, realPath(file))) continue;
    if (withoutBlock(readDotenvBytes(file)) === '') rmSync(file);
    else editBytes(file, withoutBlock);
  }
}

/** The `.env` files that Compose looks for: the root's, and the one beside a Compose file in a subfolder. */
export function dotenvPaths({ path, composeFiles: [first] }: Sandbox): [string] | [string, string] {
  const root = join(path, '.env');
  return first && dirname(first) !== path ? [root, join(dirname(first), '.env')] : [root];
}

function hasBlock(file: string): boolean {
  return unlessUnreadable(() => readDotenvBytes(file))?.includes(END) ?? false;
}

/** The variables in `.env.sandbox`, without those that a sandbox may not set. */
export function readOwnVariables(path: string): Variables {
  const file = join(path, ENV_FILE);
  const found = isRegularFile(file) ? readDotenv(file) : {};
  return Object.fromEntries(Object.entries(found).filter(([name]) => isSettable(name)));
}

/** The variables in a folder's `.env`, without ktrdr's block. */
export function readUsersDotenv(folder: string): Variables {
  return readUsersEnvFiles([join(folder, '.env')]);
}

/** The same for any env files, of which a later one wins. */
export function readUsersEnvFiles(files: readonly string[]): Variables {
  return parseDotenv(files.map((file) => withoutBlock(readText(file) ?? '')).join('\n'));
}

export function withoutBlock(text: string): string {
  return text.replace(BLOCK, '');
}

/** The bytes of a `.env` file. A symlink reads as empty, since a container may have planted it. */
function readDotenvBytes(file: string): string {
  return isRegularFile(file) ? readBytes(file) : '';
}

/** Edits a file without changing its encoding, line ends or mode. */
function editBytes(file: string, edit: (text: string) => string): void {
  const before = readDotenvBytes(file);
  const after = edit(before);
  // A service with a uid of its own may load a `.env` that we created.
  const mode = isRegularFile(file) ? statSync(file).mode : 0o644;
  if (after !== before) writeAtomic(file, Buffer.from(after, 'latin1'), mode);
}
