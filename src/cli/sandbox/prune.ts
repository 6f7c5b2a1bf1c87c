import type { DestroyPlan } from '../../sandbox/destroy.ts';
import { prune } from '../../sandbox/prune.ts';
import { plural } from '../../system/text.ts';
import type { Terminal } from '../terminal.ts';
import { describePlan } from './destroy.ts';

export async function run(
  terminal: Terminal,
  { dryRun, force }: { dryRun?: boolean; force?: boolean },
): Promise<void> {
  const review = async (plans: readonly DestroyPlan[]) => {
    for (const plan of plans) terminal.print((await describePlan(plan)).join('\n'));
    if (!dryRun && !force) await terminal.confirm('Remove all of that? This cannot be undone.');
  };
  const pruned = await prune({ dryRun, review, ...terminal.operation });
  if (pruned.length === 0) terminal.result(pruned, () => ['Nothing to prune.']);
  else terminal.result(pruned, () => (dryRun ? [] : [`Pruned ${plural(pruned.length, 'instance')}`]));
}
