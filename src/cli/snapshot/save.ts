import { pausedNote, volumeList } from '../../sandbox/snapshots/report.ts';
import { saveSnapshot } from '../../sandbox/snapshots/save.ts';
import { byteSize } from '../../system/text.ts';
import { paint } from '../format.ts';
import { currentSandbox } from '../sandbox/current.ts';
import type { Terminal } from '../terminal.ts';

export async function run(terminal: Terminal, name: string, { force }: { force?: boolean }): Promise<void> {
  const saved = await saveSnapshot(await currentSandbox(terminal), {
    name,
    replace: force,
    ...terminal.operation,
  });
  terminal.result(saved, () => [
    `${paint('green', `Saved snapshot ${name}:`)} ${byteSize(saved.sizeBytes)} in ${volumeList(saved.copied)}${pausedNote(saved)}`,
  ]);
}
