import { pausedNote, volumeList } from '../../sandbox/snapshots/report.ts';
import { restoreSnapshot } from '../../sandbox/snapshots/restore.ts';
import { requireSnapshot } from '../../sandbox/snapshots/store.ts';
import { paint } from '../format.ts';
import { currentSandbox } from '../sandbox/current.ts';
import type { Terminal } from '../terminal.ts';
import { summary } from './render.ts';

export async function run(terminal: Terminal, name: string, { force }: { force?: boolean }): Promise<void> {
  const sandbox = await currentSandbox(terminal);
  if (!force) {
    const snapshot = requireSnapshot(sandbox, { name });
    terminal.log(summary(snapshot));
    const volumes = volumeList(snapshot.volumes.map(({ key }) => key));
    await terminal.confirm(
      `Replace what sandbox '${sandbox.name}' has in ${volumes}? This cannot be undone.`,
    );
  }
  const restored = await restoreSnapshot(sandbox, { name, ...terminal.operation });
  terminal.result(restored, () => [
    `${paint('green', `Restored snapshot ${name}:`)} ${volumeList(restored.copied)}${pausedNote(restored)}`,
  ]);
}
