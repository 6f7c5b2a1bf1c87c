import { realPath, unlessMissing } from './files.ts';

/** The real path of `cwd`, or of the current folder. That may have been deleted; the shell still knows its name. */
export function workingFolder(cwd?: string): string {
  return realPath(cwd ?? unlessMissing(() => process.cwd()) ?? process.env.PWD ?? '/');
}
