import { planPrune, prune } from '../../sandbox/prune.ts';
import { plural } from '../../system/text.ts';
import type { Terminal } from '../terminal.ts';
import { describePlan } from './describe-plan.ts';

export async function run(
  terminal: Terminal,
  { dryRun, force }: { dryRun?: boolean; force?: boolean },
): Promise<void> {
  const plans = await planPrune(terminal.operation);
  const leftovers = plans.map(({ sandbox: { id, name, path }, docker }) => ({ id, name, path, ...docker }));
  if (plans.length === 0) return terminal.result([], () => ['Nothing to prune.']);
  for (const plan of plans) terminal.print((await describePlan(plan)).join('\n'));
  if (dryRun) return terminal.result(leftovers);

  if (!force) await terminal.confirm('Remove all of that? This cannot be undone.');
  const pruned = await prune(plans, terminal.operation);
  const results = pruned.map((destroyed) => ({
    ...leftovers.find(({ id }) => id === destroyed.id),
    ...destroyed,
  }));
  terminal.result(results, () => [`Pruned ${plural(pruned.length, 'instance')}`]);
}
