import { notice, type Operation } from '../../system/operation.ts';
import type { CopyReport } from './snapshot.ts';

/** Says what a copy left out. `source` is the source's title: `snapshot seeded`. */
export function reportGaps(report: CopyReport, source: string, operation: Operation): void {
  for (const key of report.onlyInSource) {
    notice(operation, {
      code: 'volume-left-out',
      subject: key,
      message: `Volume ${key} of ${source} was left out: this sandbox has no such volume of its own`,
    });
  }
  for (const key of report.onlyInSandbox) {
    notice(operation, {
      code: 'volume-missing',
      subject: key,
      message: `Volume ${key} is missing from ${source}, and was left as it is`,
    });
  }
  reportNotCovered(report, operation);
  reportLeftOut(report.leftOut, operation);
}

/** The CLI exits with 1 after this notice. */
export function reportLeftOut(leftOut: readonly string[], operation: Operation): void {
  if (leftOut.length === 0) return;
  notice(operation, {
    code: 'copy-incomplete',
    subject: leftOut.join(),
    message: `The copy is incomplete. It lacks this data: ${leftOut.join(', ')}`,
    hint: 'Data is copied from volumes, and from mounted folders and database files that git ignores. Both sides need the same volume key, or the same service and path.',
  });
}

export function reportNotCovered({ notCovered }: Pick<CopyReport, 'notCovered'>, operation: Operation): void {
  if (notCovered.length === 0) return;
  notice(operation, {
    code: 'data-not-covered',
    subject: notCovered.join(),
    message: `Not covered: ${notCovered.join(', ')}`,
    hint: "Only a stack's own volumes, and mounted folders and database files that git ignores, are copied.",
  });
}

/** The end of a sentence about a copy. */
export function pausedNote({ held }: CopyReport): string {
  return held.length > 0 ? ` (paused meanwhile: ${held.join(', ')})` : ' (no service was paused)';
}

/** `volume data`, or `volumes data, uploads`. */
export function volumeList(keys: readonly string[]): string {
  return `${keys.length === 1 ? 'volume' : 'volumes'} ${keys.join(', ')}`;
}
