// Compares the Compose files that the main checkout's stack was started with to those that a sandbox would use.

import { relative } from 'node:path';
import { runningProjects } from '../docker/containers.ts';
import { findComposeFiles } from '../project/compose-files.ts';
import { usesPreset } from '../project/preset.ts';
import { SETTINGS_FILE } from '../project/settings.ts';
import { readUsersDotenv } from '../sandbox/files/env-file.ts';
import { isInside, realPath } from '../system/files.ts';
import type { Outcome } from './check.ts';
import type { Context } from './context.ts';

export async function checkMainStack(context: Context): Promise<Outcome> {
  const project = await context.project();
  const path = project?.repository.mainPath;
  if (!project || !path) return undefined;
  const checkout = { gitDir: project.repository.commonDir, path };
  const ours = (
    await findComposeFiles(checkout, project.settings, readUsersDotenv(path)).catch(() => [])
  ).map(realPath);
  const running = await runningFiles(context, path, ours);
  if (!running) return undefined;
  if (running.isSame) return 'it runs with the Compose files that sandboxes use';
  const other = running.files;
  const listed = (files: string[]) => files.map((file) => relative(path, file)).join(', ');
  return {
    detail: `it runs with ${listed(other)}, but sandboxes use ${listed(ours) || 'no Compose file'}`,
    hint: `To use the same files, put 'compose: [${listed(other)}]' in ${SETTINGS_FILE}.`,
  };
}

/** The Compose files of the stack that runs from the checkout at `path`, if one does, and whether they are `given`. */
export async function runningFiles(
  context: Context,
  path: string,
  given: readonly string[],
): Promise<{ files: string[]; isSame: boolean } | undefined> {
  const [{ engine }, { all }] = await Promise.all([context.engine(), context.catalog()]);
  const ours = given.map(realPath);
  // The preset's file is meant for sandboxes alone.
  if (usesPreset(ours)) return undefined;
  const stacks = [...(await runningProjects(engine, context.operation))]
    .filter(([name]) => !all.some(({ id }) => id === name))
    .map(([, files]) => files.map(realPath))
    .filter((files) => files.some((file) => isInside(path, file)));
  const isSame = (files: string[]) =>
    files.length === ours.length && files.every((file) => ours.includes(file));
  const files = stacks.find((one) => one.some((file) => ours.includes(file))) ?? stacks[0];
  return files && { files, isSame: stacks.some(isSame) };
}
