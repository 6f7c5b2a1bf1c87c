import { statSync } from 'node:fs';
import { spentIn } from '../../agent/transcript.ts';
import { unlessMissing } from '../../system/files.ts';
import { spending } from './cost.ts';
import type { Attempt, Run } from './run.ts';
import { attemptPath } from './store.ts';

/** Closes an attempt that a crash left running. Its transcript tells what it spent. Call it under the run's lock. */
export async function closeCutShort(run: Run): Promise<void> {
  for (const task of run.tasks) {
    const attempt = task.attempts.at(-1);
    if (attempt?.outcome !== 'running') continue;
    const transcript = attemptPath(run, task, 'log');
    const lastHeard = unlessMissing(() => statSync(transcript).mtimeMs) ?? 0;
    Object.assign(attempt, {
      ...spending(run, { outcome: 'interrupted', ...(await spentIn(transcript)) }),
      outcome: 'cut-short',
      durationMs: Math.max(0, Math.round(lastHeard - Date.parse(attempt.startedAt))),
    } satisfies Partial<Attempt>);
  }
}
