import { deleteSnapshot } from '../../sandbox/snapshots/delete.ts';
import { hasCode } from '../../system/errors.ts';
import { paint } from '../format.ts';
import type { Terminal } from '../terminal.ts';
import { currentProject } from './project.ts';

export async function run(terminal: Terminal, name: string, { force }: { force?: boolean }): Promise<void> {
  try {
    const deleted = await deleteSnapshot(await currentProject(terminal), { name, ...terminal.operation });
    terminal.result(deleted, () => [paint('green', `Deleted snapshot ${name}`)]);
  } catch (error) {
    if (!force || !hasCode(error, 'snapshot-not-found')) throw error;
    terminal.result(null);
  }
}
