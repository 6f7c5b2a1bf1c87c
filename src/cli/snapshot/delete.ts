import { findSnapshotOwner } from '../../sandbox/find.ts';
import { deleteSnapshot } from '../../sandbox/snapshots/index.ts';
import { requireSnapshot } from '../../sandbox/snapshots/store.ts';
import { hasCode } from '../../system/errors.ts';
import { paint } from '../format.ts';
import type { Terminal } from '../terminal.ts';
import { summary } from './render.ts';

export async function run(terminal: Terminal, name: string, { force }: { force?: boolean }): Promise<void> {
  const project = await findSnapshotOwner({ name: terminal.sandboxName, ...terminal.operation });
  if (!force) {
    terminal.log(summary(requireSnapshot(project, { name })));
    await terminal.confirm('Delete it? This cannot be undone.');
  }
  try {
    const deleted = await deleteSnapshot(project, { name, ...terminal.operation });
    terminal.result(deleted, () => [paint('green', `Deleted snapshot ${name}`)]);
  } catch (error) {
    if (!force || !hasCode(error, 'snapshot-not-found')) throw error;
    terminal.result(null);
  }
}
