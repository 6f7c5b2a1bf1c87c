import { readUsersDotenv } from '../../sandbox/stack/env-file.ts';
import type { Stack } from '../../sandbox/stack/stack.ts';
import { realPath } from '../../system/files.ts';
import { type StackFacts, stackFacts } from './facts.ts';

/** The facts of a stack, with its symlinks as they are now. */
export function currentFacts({ sandbox, settings, model }: Stack): StackFacts {
  // `.env` can choose files and profiles too, so these are the ones in effect.
  const inEffect = { ...settings, compose: sandbox.composeFiles, profiles: sandbox.profiles };
  const variables = { ...readUsersDotenv(sandbox.path), ...sandbox.variables, ...process.env };
  return stackFacts({ model, settings: inEffect, variables, realPath });
}
