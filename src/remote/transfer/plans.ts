// A plan and its documents need not be committed, or even be in the project. They keep their places relative to each other.
import { dirname, join, relative } from 'node:path';
import { loadPlan } from '../../orchestrator/plan/load.ts';
import { bestEffort } from '../../system/errors.ts';
import { isInside, isRegularFile, realPath } from '../../system/files.ts';
import type { Mirror, SentPlan } from '../record/mirror.ts';

/** Where a file of this machine goes in the mirror's folder. `checkout` is the one that the run was started in. */
export function mirroredPath(
  { project }: Pick<Mirror, 'project'>,
  { checkout }: SentPlan,
  file: string,
): string {
  return checkout && isInside(checkout, file)
    ? join(project, relative(checkout, file))
    : join('.outside', file);
}

/** The files of every plan that was sent, as they are now, by their paths in the mirror's folder. */
export function planFiles(mirror: Mirror): Map<string, string> {
  const entries = Object.values(mirror.plans).flatMap((sent) => {
    // A plan that no longer parses is sent too, so that the run reports its fault.
    const plan = bestEffort(() => loadPlan(sent.file, { cwd: sent.checkout ?? '/' }));
    const tagFile = plan?.tag === undefined ? [] : [join(dirname(dirname(sent.file)), 'state.json')];
    const files = [sent.file, ...tagFile, ...(plan?.documents.map(({ path }) => path) ?? [])];
    // An agent in a local sandbox may have replaced the plan with a symlink to any file.
    const isOwnFile = (file: string) => isRegularFile(file) && realPath(file) === file;
    return isOwnFile(sent.file)
      ? files.filter(isOwnFile).map((file) => [mirroredPath(mirror, sent, file), file] as const)
      : [];
  });
  return new Map(entries);
}
