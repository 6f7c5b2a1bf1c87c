// A plain `docker compose` finds the sandbox through a block in `.env`.
import { lstatSync } from 'node:fs';
import { relative } from 'node:path';
import { excludeFromGit, isIgnored } from '../../git/repository.ts';
import { withRepository } from '../../git/worktrees.ts';
import { isInside, realPath, unlessMissing } from '../../system/files.ts';
import { notice, type Operation } from '../../system/operation.ts';
import { dotenvPaths } from '../files/env-file.ts';
import { callersEnvironment } from '../record/environment.ts';
import type { Sandbox } from '../record/sandbox.ts';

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

/** The shell's variables win over anything in the sandbox's files. */
export function warnOfPlainCompose({ name }: Sandbox, operation: Operation): void {
  const shell = callersEnvironment();
  const variable = ['COMPOSE_PROJECT_NAME', 'COMPOSE_FILE', 'COMPOSE_ENV_FILES'].find(
    (candidate) => shell[candidate],
  );
  if (!variable) return;
  notice(operation, {
    code: 'plain-compose-unsafe',
    subject: name,
    message: `A plain 'docker compose' here may act on the main checkout's containers and volumes: your shell sets ${variable}`,
    hint: `Unset it, or run eval "$(ktrdr sandbox env)" in the sandbox.`,
  });
}
