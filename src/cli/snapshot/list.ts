import { findSnapshotOwner } from '../../sandbox/find.ts';
import { listSnapshots } from '../../sandbox/snapshots/index.ts';
import { byteSize } from '../../system/text.ts';
import { paint, table } from '../format.ts';
import type { Terminal } from '../terminal.ts';
import { localTime, shortCommit } from './render.ts';

export async function run(terminal: Terminal): Promise<void> {
  const project = await findSnapshotOwner({ name: terminal.sandboxName, ...terminal.operation });
  const snapshots = await listSnapshots(project, terminal.operation);
  terminal.result(snapshots, () => {
    if (snapshots.length === 0)
      return ['This project has no snapshots.', 'Save one with: ktrdr sandbox snapshot save <name>'];
    const rows = snapshots.map(({ name, createdAt, sizeBytes, sandbox, commit, volumes }) => [
      paint('cyan', name),
      localTime(createdAt),
      byteSize(sizeBytes),
      sandbox,
      shortCommit(commit),
      volumes.map(({ key }) => key).join(', '),
    ]);
    return table(['SNAPSHOT', 'SAVED', 'SIZE', 'SANDBOX', 'COMMIT', 'VOLUMES'], rows);
  });
}
