import { basename, isAbsolute, relative } from 'node:path';
import { isInside } from '../../system/files.ts';
import { notice, type Operation } from '../../system/operation.ts';
import { describeLeftOut } from '../record/format.ts';
import type { StackContext } from './context.ts';

/** The operation for a snapshot or a restore. It records the data that the copy lacks, and tells the user once. */
export function notingLeftOut({ run, operation }: StackContext): Operation {
  // The report must hold no path of this machine.
  const shorten = (name: string) => {
    if (!isAbsolute(name)) return name;
    return isInside(run.sandbox.path, name) ? relative(run.sandbox.path, name) : basename(name);
  };
  return {
    signal: operation.signal,
    onEvent(event) {
      if (event.type !== 'notice' || event.code !== 'copy-incomplete') return;
      for (const name of event.subject.split(',').map(shorten)) {
        if (run.leftOut?.includes(name)) continue;
        run.leftOut = [...(run.leftOut ?? []), name];
        const hint = 'Keep data in a volume, or in a mounted folder of its own that git ignores.';
        notice(operation, { code: 'data-not-reset', subject: name, message: describeLeftOut(name), hint });
      }
    },
  };
}
