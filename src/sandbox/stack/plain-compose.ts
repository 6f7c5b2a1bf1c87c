// A plain `docker compose` finds the sandbox through a block in `.env`. This file handles the cases where it can't.
import { lstatSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { excludeFromGit, isIgnored } from '../../git/repository.ts';
import { withRepository } from '../../git/worktrees.ts';
import { isInside, readText, realPath, unlessMissing } from '../../system/files.ts';
import { notice, type Operation } from '../../system/operation.ts';
import { dotenvPaths, hasBlock, readUsersDotenv } from '../files/env-file.ts';
import { hasFixedName, type SharingInput, sharedVolumes } from '../overlay/volumes.ts';
import { callersEnvironment } from '../record/environment.ts';
import type { Sandbox } from '../record/sandbox.ts';

const SAFE_WAYS = `Use 'ktrdr sandbox compose -- ARGS', or run eval "$(ktrdr sandbox env)" first and leave out -f.`;

/** The `.env` files that may hold the block: ignored regular files, not symlinks or a Python virtualenv's folder. */
export async function writableDotenvs(sandbox: Sandbox): Promise<string[]> {
  const isOurs = (file: string) =>
    (unlessMissing(() => lstatSync(file))?.isFile() ?? true) && isInside(sandbox.path, realPath(file));
  const files = dotenvPaths(sandbox).filter(isOurs);
  const ignored = await Promise.all(files.map((file) => isIgnored(sandbox, relative(sandbox.path, file))));
  return files.filter((_, index) => ignored[index]);
}

/** Has git ignore the `.env` beside a Compose file in a subfolder, so that it can hold the block too. */
export async function ignoreComposeDotenv(sandbox: Sandbox, operation: Operation): Promise<void> {
  const [, nested] = dotenvPaths(sandbox);
  if (!nested) return;
  const pattern = `/${relative(sandbox.path, nested).replace(/[\\*?[\n]/g, '\\$&')}`;
  await withRepository(sandbox.commonDir, operation, () => excludeFromGit(sandbox.commonDir, [pattern]));
}

/** Warns of the Compose commands that would reach the main checkout's data. */
export function warnOfPlainCompose(stack: SharingInput, operation: Operation): void {
  const subject = stack.sandbox.name;
  const warn = (message: string) =>
    notice(operation, { code: 'plain-compose-unsafe', subject, message, hint: SAFE_WAYS });
  const cause = whyAnotherProject(stack.sandbox);
  if (cause)
    warn(`A plain 'docker compose' here may act on the main checkout's containers and volumes: ${cause}`);

  const shared = sharedVolumes(stack);
  const fixed = Object.entries(stack.model.volumes ?? {}).flatMap(([key, volume]) =>
    !shared.has(key) && hasFixedName(volume, stack) ? [volume.name] : [],
  );
  if (fixed.length === 0) return;
  const calls = hasBlock(join(stack.sandbox.path, '.env'))
    ? "'docker compose' with -f, or from a subfolder,"
    : "A plain 'docker compose'";
  warn(`${calls} skips the overlay and would use the main checkout's volumes: ${fixed.join(', ')}`);
}

/** Why plain Compose would pick another project. By default it uses the folder's name, which is the sandbox's id. */
function whyAnotherProject(sandbox: Sandbox): string | undefined {
  // The shell's variables win over the block's.
  const shell = callersEnvironment();
  const inShell = ['COMPOSE_PROJECT_NAME', 'COMPOSE_FILE', 'COMPOSE_ENV_FILES'].find((name) => shell[name]);
  if (inShell) return `your shell sets ${inShell}`;

  const unmarked = dotenvPaths(sandbox).findLast((file) => !hasBlock(file));
  if (!unmarked) return undefined;
  const isNamed =
    dirname(unmarked) !== sandbox.path ||
    readUsersDotenv(sandbox.path).COMPOSE_PROJECT_NAME ||
    sandbox.composeFiles.some((file) => /^["']?name["']?\s*:/m.test(readText(file, 16) ?? ''));
  const file = relative(sandbox.path, unmarked);
  return isNamed
    ? `${file} is tracked or not a plain file, so it can't name the sandbox's project`
    : undefined;
}
