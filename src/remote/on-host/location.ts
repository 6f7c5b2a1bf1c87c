import { join } from 'node:path';
import type { Repository } from '../../git/repository.ts';
import { homePath, realPath } from '../../system/files.ts';
import type { Mirror } from '../record/mirror.ts';

export type MirrorName = Pick<Mirror, 'key' | 'project'>;

/** Holds the mirror's checkout, its sandboxes beside that, and the plans that came from outside the project. */
export function folderOf({ key }: MirrorName): string {
  return realPath(homePath('projects', key));
}

export function checkoutOf(mirror: MirrorName): Required<Repository> {
  const path = join(folderOf(mirror), mirror.project);
  const gitDir = join(path, '.git');
  return { path, mainPath: path, gitDir, commonDir: gitDir };
}

/** All that a worker is told of a mirror's record. */
export function nameOf({ key, project }: MirrorName): MirrorName {
  return { key, project };
}
