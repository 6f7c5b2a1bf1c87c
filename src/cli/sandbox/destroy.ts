import { destroy, planDestroy } from '../../sandbox/destroy.ts';
import { findRecord } from '../../sandbox/find.ts';
import { paint } from '../format.ts';
import type { Terminal } from '../terminal.ts';
import { describePlan } from './describe-plan.ts';

interface Options {
  keepWorktree?: boolean;
  force?: boolean;
}

export async function run(
  terminal: Terminal,
  name: string | undefined,
  { keepWorktree, force }: Options,
): Promise<void> {
  const options = { keepWorktree, ...terminal.operation };
  const sandbox = await findRecord({ name: name ?? terminal.sandboxName, ...terminal.operation });
  if (!force) {
    for (const line of await describePlan(await planDestroy(sandbox, options))) terminal.log(line);
    await terminal.confirm(`Destroy instance '${sandbox.name}'? This cannot be undone.`);
  }
  terminal.result(await destroy(sandbox, options), () => [
    '',
    paint('green', `Instance '${sandbox.name}' destroyed`),
  ]);
}
