import { findSnapshotOwner } from '../../sandbox/find.ts';
import {
  deleteSnapshot,
  listSnapshots,
  restoreSnapshot,
  type Snapshot,
  saveSnapshot,
} from '../../sandbox/snapshots/index.ts';
import { pausedNote, volumeList } from '../../sandbox/snapshots/report.ts';
import { requireSnapshot } from '../../sandbox/snapshots/store.ts';
import { hasCode } from '../../system/errors.ts';
import { byteSize } from '../../system/text.ts';
import { localTime, paint, table } from '../format.ts';
import type { Terminal } from '../terminal.ts';
import { currentSandbox } from './current.ts';
import { copyOperation } from './options.ts';

type Flags = { force?: boolean };

export async function saveCommand(terminal: Terminal, name: string, { force }: Flags): Promise<void> {
  const sandbox = await currentSandbox(terminal);
  const saved = await saveSnapshot(sandbox, { name, replace: force, ...copyOperation(terminal) });
  terminal.result(saved, () => [
    `${paint('green', `Saved snapshot ${name}:`)} ${byteSize(saved.sizeBytes)} in ${volumeList(saved.copied)}${pausedNote(saved)}`,
  ]);
}

export async function restoreCommand(terminal: Terminal, name: string, { force }: Flags): Promise<void> {
  const sandbox = await currentSandbox(terminal);
  if (!force) {
    const snapshot = requireSnapshot(sandbox, { name });
    terminal.log(summary(snapshot));
    const volumes = volumeList(snapshot.volumes.map(({ key }) => key));
    const question = `Replace what sandbox '${sandbox.name}' has in ${volumes}? This cannot be undone.`;
    await terminal.confirm(question);
  }
  const restored = await restoreSnapshot(sandbox, { name, ...copyOperation(terminal) });
  terminal.result(restored, () => [
    `${paint('green', `Restored snapshot ${name}:`)} ${volumeList(restored.copied)}${pausedNote(restored)}`,
  ]);
}

export async function listCommand(terminal: Terminal): Promise<void> {
  const project = await findSnapshotOwner({ name: terminal.sandboxName, ...terminal.operation });
  const snapshots = await listSnapshots(project, terminal.operation);
  terminal.result(snapshots, () => {
    if (snapshots.length === 0)
      return ['This project has no snapshots.', 'Save one with: ktrdr sandbox snapshot save <name>'];
    const rows = snapshots.map(({ name, createdAt, sizeBytes, sandbox, commit, volumes, missing = [] }) => [
      paint('cyan', name),
      localTime(createdAt),
      byteSize(sizeBytes),
      sandbox,
      shortCommit(commit),
      volumes.map(({ key }) => (missing.includes(key) ? paint('red', `${key} (gone)`) : key)).join(', '),
    ]);
    return table(['SNAPSHOT', 'SAVED', 'SIZE', 'SANDBOX', 'COMMIT', 'VOLUMES'], rows);
  });
}

export async function deleteCommand(terminal: Terminal, name: string, { force }: Flags): Promise<void> {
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

/** Shown before a confirmation. */
function summary({ name, sizeBytes, sandbox, commit, createdAt }: Snapshot): string {
  const origin = `from sandbox ${sandbox} at ${shortCommit(commit)}`;
  return `Snapshot ${name}: ${byteSize(sizeBytes)}, ${origin}, saved ${localTime(createdAt)}`;
}

function shortCommit(commit: string | null): string {
  return commit?.slice(0, 7) ?? 'no commit';
}
