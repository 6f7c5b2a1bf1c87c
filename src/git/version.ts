import { KtrdrError } from '../system/errors.ts';
import { run } from '../system/process.ts';
import { isAtLeast } from '../system/text.ts';
import { gitCommand } from './git.ts';

/** The first with `rev-parse --path-format`. */
const OLDEST = '2.31';

/** Throws when git is missing or too old. */
export async function gitVersion(): Promise<string> {
  const version = /\d+(\.\d+)+/.exec((await run(gitCommand(['--version']))).stdout)?.[0] ?? '0';
  if (isAtLeast(version, OLDEST)) return version;
  throw new KtrdrError('git-too-old', `git ${version} is too old`, {
    hint: `Install git ${OLDEST} or later.`,
  });
}
