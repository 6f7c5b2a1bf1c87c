import { patchBetween } from '../../git/diff.ts';
import { secretMask } from '../../sandbox/trust/secrets/mask.ts';
import { step } from '../../system/operation.ts';
import { type Attempt, addWarning, findingsOf, nameOf, type Task } from '../record/run.ts';
import { saveRun } from '../record/store.ts';
import type { Context } from './context.ts';
import { discardWork } from './rollback.ts';

/** About 25,000 tokens. The reviewer has git for the rest. */
const DIFF_CHARS = 100_000;

export async function diffForReview({ run, sandbox, agent }: Context): Promise<string> {
  const { patch, truncated } = await patchBetween(sandbox, run.base, agent.git.base, {
    maxChars: DIFF_CHARS,
  });
  return secretMask(sandbox)(truncated ? `${patch}[The rest is left out. Read it with git.]` : patch);
}

/** Ends the review. A fix that didn't pass is set aside, and the findings stay open. Safe to repeat. */
export async function concludeReview(context: Context, task: Task): Promise<void> {
  const last = task.attempts.at(-1);
  if (last?.role === 'fix') await discardWork(context, task);
  else if (last?.outcome === 'claimed')
    Object.assign(last, {
      outcome: 'passed',
      tree: await context.agent.git.tree(),
    } satisfies Partial<Attempt>);
  const findings = findingsOf(task);
  const result = findings
    ? 'its findings are in the report'
    : last?.failure
      ? 'it could not be finished'
      : 'no findings';
  if (last?.failure)
    addWarning(task, findings ? 'It has findings that are not fixed' : 'No reviewer gave a verdict');
  task.status = last?.failure && !findings ? 'skipped' : 'completed';
  task.start = task.checkpoint = undefined;
  saveRun(context.run);
  step(context.operation, `✓ ${nameOf(task)}: ${result}`);
}
